/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a host tells of its CPU, DIMMs, firmware and memory layout. Only root sees all of it. */
#ifndef ZEBRAM_MAP_FACTS_H
#define ZEBRAM_MAP_FACTS_H

#include "core/error.h"
#include "remapper/controller/controller.h"

/* A filled slot. What SMBIOS leaves out is empty or 0. */
struct dimm {
	char slot[128]; /* its bank and device locators */
	char model[128];
	uint64_t bytes;
	unsigned int ddr; /* 3, 4 or 5 */
	unsigned int ranks;
	struct dimm_kind kind;
};

typedef struct facts {
	char *vendor, *cpu_name; /* empty if unknown, as all text here */
	unsigned int family, model, stepping;
	bool virtual;
	char *firmware;
	GArray *dimms;	 /* struct dimm */
	GArray *devices; /* the same, and any flash chips; fingerprints have always had those */
	struct extent_list ram; /* whole pages that Linux may use, sorted */
	uint64_t pci_start;	/* where the window below 4 GiB begins */
	char *distances;	/* a digest of the firmware's NUMA distances */
	/* An Intel desktop's host bridge: the end of low RAM, and where the rest reappears. */
	uint64_t tolud, remap_base;
	/* Those of the memory controller. If there are none, the text says why. */
	struct dump registers;
	char *no_registers;
} Facts;

/* Reads /proc and /sys below @root. What cannot be read stays unknown. */
Facts *facts_read(const char *root);
void facts_free(Facts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facts, facts_free)

uint64_t facts_ram_end(const Facts *facts);
uint64_t facts_installed(const Facts *facts);

/* What the DIMMs need. False unless SMBIOS gives the type of each. */
bool facts_dimm_needs(const Facts *facts, struct dimm_needs *needs);

/* Finds RAM that @map does not describe. */
bool facts_find_unmapped(const Facts *facts, const struct map *map, uint64_t *address);

/* The parsers behind facts_read(), for /proc/cpuinfo, /proc/iomem and the SMBIOS table. */
Facts *facts_new(const char *cpuinfo, const char *iomem);
void smbios_read_devices(const uint8_t *table, size_t size, Facts *facts);

#define FACTS_VM_WARNING                                                                           \
	"this host is itself a VM, so its physical addresses are not DRAM's and no map protects it; run ZebRAM on the bare machine"

/* A fingerprint is a digest of the facts. It binds a map to the host that it was chosen for. */

/* "cpu:DIGEST dimms:DIGEST firmware:DIGEST layout:DIGEST registers:DIGEST", or the known parts. */
char *fingerprint_of(const Facts *facts);
char *fingerprint_of_host(void);

/* A parser for keyfile_parse(), into a char *. */
bool fingerprint_parse(const char *where, const char *value, void *target, GError **error);

/*
 * Names the parts that @recorded has and @now has not, as in "cpu, dimms"; empty
 * if there are none. With @lenient, a part that @now leaves out does not count.
 */
char *fingerprint_changes(const char *recorded, const char *now, bool lenient);

/* Refuses if this host is no longer the one that @recorded describes. */
bool fingerprint_check(const char *recorded, GError **error);

#endif
