/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out the bandwidth limit that denies an attack the accesses that it needs. */
#ifndef ZEBRAM_THROTTLE_PLAN_H
#define ZEBRAM_THROTTLE_PLAN_H

#include "core/size.h"

#define LIMIT_AMD_STEP (128 * MIB)
/* One Ryzen delivered 222 MiB/s when limited to 128. */
#define LIMIT_MARGIN_PERCENT 175

enum limit_vendor {
	LIMIT_AMD,   /* steps of 128 MiB/s, for each class and L3 cache */
	LIMIT_INTEL, /* percent, for each core */
};

/* An attack must activate each of @aggressors rows @threshold times in @refresh_ms. */
struct threat {
	unsigned int threshold, aggressors, refresh_ms;
};

#define THREAT_MAX_THRESHOLD 100000000
#define THREAT_MAX_AGGRESSORS 1024
#define THREAT_MAX_REFRESH_MS 1000

struct limit_plan {
	enum limit_vendor vendor;
	struct threat threat;
	unsigned int l3s;
	unsigned int limit; /* as resctrl takes it, for each L3; the lowest if none suffices */
	bool sufficient;
};

struct limit_plan limit_plan(enum limit_vendor vendor, const struct threat *threat,
			     unsigned int l3s);

unsigned int limit_lowest(enum limit_vendor vendor);

/* Lines that AMD may let through in a refresh window, over all L3s and with the margin. */
uint64_t limit_accesses(const struct limit_plan *plan);

/* "256 MiB/s on each of 2 L3 caches". */
char *limit_describe(const struct limit_plan *plan);

/* The cause and the remedy; NULL for a plan that is sufficient. */
char *limit_shortfall(const struct limit_plan *plan);

/* The accesses that an attack needs in one refresh window. */
uint64_t threat_accesses(const struct threat *threat);

/* How many times slower desktop work runs under AMD's limit, in tenths. */
unsigned int limit_slowdown(const struct limit_plan *plan);

/* Where a threat's figures come from: options, DRAM types, and the files that keep them. */
#define THREAT_FOLDER "/etc/zebram"
#define THREAT_DRAM_TYPES "ddr3|ddr4|lpddr4|ddr5"

/* As typed; NULL where nothing was. */
typedef struct threat_words {
	char *dram, *threshold, *aggressors, *refresh_ms;
} ThreatWords;

void threat_words_clear(struct threat_words *words);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ThreatWords, threat_words_clear)

/* Changes what @words names in @threat, which may start as zeros but must end complete. */
bool threat_resolve(struct threat *threat, const struct threat_words *words, GError **error);

/* From 1 to @max. A NULL @text leaves @value alone. */
bool threat_count(const char *what, const char *text, unsigned int max, unsigned int *value,
		  GError **error);

bool threat_read(const char *path, struct threat *threat, GError **error);

/* The figures of @tenant if it has its own, else the host's. NULL names the host. */
bool threat_load(const char *tenant, struct threat *threat, GError **error);
bool threat_is_known(const char *tenant);

/* A NULL @threat removes them. */
bool threat_save(const char *tenant, const struct threat *threat, GError **error);

#endif
