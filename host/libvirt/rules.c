// SPDX-License-Identifier: GPL-2.0-or-later
#include <uapi/zebram.h>

#include "libvirt/guest.h"
#include "libvirt/journal.h"
#include "libvirt/rules.h"

enum verdict {
	RULE_REFUSE,
	RULE_UNPLACED,	/* refused, or with --allow-uncovered kept and reported */
	RULE_ADD,	/* child @name, to the match or to its child @within */
	RULE_SET,	/* attribute @name to @value */
	RULE_REMOVE,	/* the match */
	RULE_UNCOVERED, /* kept, and reported */
};

/* @match, an XPath from <domain>, selects only what is wrong: a rewrite ends its own match. */
struct rule {
	const char *match;
	const char *cause;
	const char *remedy; /* for a rewrite, what to tell the user, if anything */
	const char *within, *name, *value;
	enum verdict verdict;
	bool any_policy; /* the others are about rows, and do not apply under policy none */
	bool optional;	 /* a rewrite that the hook does not insist on */
	bool in_place;	 /* optional, but also made in XML that is otherwise left as it is */
};

#define REFUSE(...) { __VA_ARGS__, .verdict = RULE_REFUSE }
#define ALWAYS(what, ...) { __VA_ARGS__, .verdict = (what), .any_policy = true }
#define UNPLACED(...) { __VA_ARGS__, .verdict = RULE_UNPLACED }
#define ADD(...) { __VA_ARGS__, .verdict = RULE_ADD }
#define SET(...) { __VA_ARGS__, .verdict = RULE_SET }
#define REMOVE(...) { __VA_ARGS__, .verdict = RULE_REMOVE }

#define ONE_OF(text, words) "contains(' " words " ', concat(' ', " text ", ' '))"
#define MENTIONS(text) "contains(@value, '" text "')"

/* clang-format off */
#define MEMORY_ARGUMENT \
	ONE_OF("@value", "-m --m -mem-path --mem-path -numa --numa -readconfig --readconfig") \
	" or " MENTIONS("memory-backend") " or " MENTIONS("memdev") \
	" or " MENTIONS("memory.size") " or " MENTIONS("memory-encryption") \
	" or " MENTIONS("confidential-guest") " or " MENTIONS("opt/zebram") \
	" or starts-with(@value, 'object.')"

#define UNLOCKED_WITH(device) \
	"self::*[" VM_METADATA_PATH "/@swap='guest'][" device "]" \
	"[not(memoryBacking/locked or memtune/hard_limit)]", \
	"the device pins the guard device too, which libvirt's limit on locked memory leaves out", \
	"added <locked/>, which lifts the limit", \
	.within = "memoryBacking", .name = "locked"

#define THROTTLED "self::*[" VM_METADATA_PATH "/@throttle='yes']/"
#define OTHER_PROCESS \
	"devices/*[@type='vhostuser' or driver/@type='virtiofs' or driver/@name='vhostuser'" \
	" or self::tpm/backend/@type='emulator']"

#define NOT_SHARED "QEMU would copy private memory to ordinary pages"
#define NOT_FILE "guest RAM does not come from files"
#define HUGE_PAGES "huge pages come from outside the pool", "removed, as ZebRAM supplies the RAM"

static const struct rule rules[] = {
	ALWAYS(RULE_REFUSE, "self::*[not(@type='kvm' or @type='qemu')]",
	       "only QEMU domains can be hardened", "use type='kvm'"),
	ALWAYS(RULE_REFUSE, "os/type[@arch!='x86_64' and @arch!='i686']",
	       "only x86 guests can be hardened", "use arch='x86_64'"),
	ALWAYS(RULE_REFUSE,
	       "os/type[@machine!='pc' and @machine!='q35' and not(starts-with(@machine, 'pc-'))]",
	       "the machine type is neither a PC nor a Q35", "use machine='q35'"),
	ALWAYS(RULE_REFUSE,
	       "(name[2] | metadata[2] | memory[2] | currentMemory[2] | memoryBacking[2] | cpu[2]"
	       " | memoryBacking/source[2] | memoryBacking/access[2]"
	       " | memoryBacking/hugepages[2] | (devices/memory/source[2])[1]"
	       " | (devices/memory/source/pagesize[2])[1])",
	       "it is given twice, and libvirt would ignore one", "merge the two"),
	REFUSE("((cpu/numa/cell)[129] | (devices/memory)[65])",
	       "the limit is 128 cells and 64 memory devices", "use fewer and larger ones"),
	REFUSE("launchSecurity",
	       "encrypted guests (SEV) manage their own pages",
	       "remove it, or leave this VM unhardened"),
	REFUSE("devices/memory[@model='virtio-mem']",
	       "virtio-mem resizes RAM while the VM runs, and rows are planned when it starts",
	       "add the size to a NUMA cell, or use model='dimm'"),
	REFUSE("self::*[not(cpu/numa/cell)]/devices/memory[@model='dimm']",
	       "a DIMM needs a guest NUMA cell", "add a <cell> to <cpu><numa>"),
	REFUSE("qemu:commandline/qemu:arg[" MEMORY_ARGUMENT "]",
	       "this argument changes guest memory behind libvirt's back",
	       "remove it, or say the same with libvirt's own elements"),
	REFUSE("qemu:override/*/*/qemu:property[@name='memdev']",
	       "this gives a device other memory behind libvirt's back", "remove it"),
	REFUSE("qemu:capabilities/*[contains(@capability, 'mem')]",
	       "this changes how libvirt backs guest memory", "remove it"),
	REFUSE("devices/video/model[@blob='on'][acceleration/@accel3d='yes']",
	       "blob resources with 3D need memfd memory, and show the guest the renderer's",
	       "set blob='off'"),

	UNPLACED("devices/memory[not(@model='dimm' or @model='virtio-mem')]",
		 "NVDIMM, virtio-pmem and SGX memory comes from outside the pool",
		 "remove it, or attach its file as a disk"),
	UNPLACED("devices/shmem[not(starts-with(@name, 'zebram-'))]",
		 "shared memory lies in ordinary rows, which the guest can hammer", "remove it"),
	UNPLACED("devices/pstore", "its file lies in ordinary rows, which the guest can hammer",
		 "remove it"),
	UNPLACED("(qemu:commandline/qemu:arg[" MENTIONS("hostmem") "]"
		 " | qemu:override/*/*/qemu:property[@name='hostmem'])",
		 "hostmem shows the guest the renderer's memory, in ordinary rows", "remove it"),
	UNPLACED("qemu:commandline/qemu:env[@name='LD_PRELOAD'][not(" MENTIONS("libzebram-") ")]",
		 "this LD_PRELOAD displaces the library that covers QEMU",
		 "add " ZEBRAM_COVER_LIBRARY " to its value"),

	ADD("self::*[not(genid)][not" NO_ROOM_FOR_GENID "]",
	    "without <genid/> the guest cannot tell that it was cloned", .name = "genid"),
	REMOVE("self::*[" MACHINE_WITHOUT_GENID "]/genid",
	       "QEMU rejects it on machine types up to 2.4", "removed",
	       .optional = true, .in_place = true),
	SET("devices/video/model[@blob='on']", "blob resources need memfd memory",
	    "set blob='off', as ZebRAM supplies the RAM",
	    .name = "blob", .value = "off", .optional = true, .in_place = true),
	ADD("self::*[not(memoryBacking/source)]", NOT_FILE,
	    .within = "memoryBacking", .name = "source"),
	SET("memoryBacking/source[not(@type='file')]", NOT_FILE, .name = "type", .value = "file"),
	ADD("self::*[not(memoryBacking/access)]", NOT_SHARED,
	    .within = "memoryBacking", .name = "access"),
	SET("memoryBacking/access[not(@mode='shared')]", NOT_SHARED,
	    .name = "mode", .value = "shared"),
	SET("cpu/numa/cell[@memAccess!='shared']", NOT_SHARED,
	    .name = "memAccess", .value = "shared"),
	SET("devices/memory[@access!='shared']", NOT_SHARED, .name = "access", .value = "shared"),
	ADD(UNLOCKED_WITH("devices/*[self::hostdev[@type='pci' or @type='mdev']"
			  " or self::disk[@type='nvme'] or self::interface[@type='vdpa']]")),
	ADD(UNLOCKED_WITH("devices/disk[@type='vhostvdpa']"), .optional = true, .in_place = true),
	/* At the start, libvirt makes this of an interface on an SR-IOV network. See pinning.c. */
	ADD(UNLOCKED_WITH("devices/interface[@type='hostdev']"), .optional = true),
	/* The pool's frames cannot be merged in any case. This is for the VM's other memory. */
	ALWAYS(RULE_ADD, "self::*[not(memoryBacking/nosharepages)]",
	       "KSM would let other VMs share its pages",
	       .within = "memoryBacking", .name = "nosharepages", .optional = true),
	REMOVE("memoryBacking/hugepages", HUGE_PAGES),
	/* The whole <source>, because libvirt would drop an empty one. */
	REMOVE("devices/memory/source[pagesize][not(nodemask)]", HUGE_PAGES),
	REMOVE("devices/memory/source/pagesize", HUGE_PAGES),

	{ "self::*[" VM_METADATA_PATH "/@swap='guest'][not(genid)]",
	  "its machine type has no room for <genid/>, so the guest cannot tell that it was cloned",
	  "use version 2.9 or later if you clone or revert it while it runs",
	  .verdict = RULE_UNCOVERED },
	ALWAYS(RULE_UNCOVERED, "self::*[" VM_METADATA_PATH "][" MACHINE_WITH_FEW_FILES "]"
	       "[" FURTHER_FILES " + 2 * count(genid) > 2]",
	       "QEMU may abort, as this machine type has room for only 16 fw_cfg files",
	       "use version 2.9 or later"),
	ALWAYS(RULE_UNCOVERED, THROTTLED DMA_DEVICE, "a device's DMA is not throttled",
	       "remove it unless the guest is trusted"),
	ALWAYS(RULE_UNCOVERED, THROTTLED OTHER_PROCESS,
	       "another process serves this device, and is not throttled",
	       "add it with 'zebram throttle on --pid'"),
};
/* clang-format on */

static bool is_rewrite(const struct rule *rule)
{
	return rule->verdict == RULE_ADD || rule->verdict == RULE_SET ||
	       rule->verdict == RULE_REMOVE;
}

static bool refuses(const struct vm *vm, const struct rule *rule)
{
	if (rule->verdict == RULE_UNPLACED)
		return !vm->settings.allow_uncovered;
	return rule->verdict == RULE_REFUSE;
}

static bool applies(const struct vm *vm, const struct rule *rule)
{
	return rule->any_policy || vm->settings.policy != VM_POLICY_NONE;
}

/* "<element>: cause; remedy" for the first match of @rule, or NULL. */
static char *describe(const struct vm *vm, const struct rule *rule, const char *remedy)
{
	const xmlNode *node = applies(vm, rule) ? xml_find(vm->root, rule->match) : NULL;

	if (!node)
		return NULL;
	if (node == vm->root)
		return g_strdup_printf("%s; %s", rule->cause, remedy);
	return g_strdup_printf("<%s>: %s; %s", node->name, rule->cause, remedy);
}

static void add_note(GPtrArray *notes, const struct vm *vm, const struct rule *rule)
{
	char *note = rule->remedy ? describe(vm, rule, rule->remedy) : NULL;

	if (note)
		g_ptr_array_add(notes, note);
}

bool rules_admit(const struct vm *vm, GError **error)
{
	g_autoptr(GString) causes = g_string_new(NULL);

	for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
		g_autofree char *cause = NULL;

		if (refuses(vm, rule))
			cause = describe(vm, rule, rule->remedy);
		if (!cause)
			continue;
		g_string_append_printf(causes, "\n  line %ld: %s",
				       xmlGetLineNo(xml_find(vm->root, rule->match)), cause);
		if (rule->verdict == RULE_UNPLACED && vm->settings.patched_qemu)
			g_string_append(causes, ", or do without --strict");
		else if (rule->verdict == RULE_UNPLACED && vm->adopted)
			g_string_append(causes, ", or harden the VM with --allow-uncovered");
		else if (rule->verdict == RULE_UNPLACED)
			g_string_append(causes, ", or accept the risk with --allow-uncovered");
	}
	if (causes->len)
		return refuse(error, "cannot be %s:%s", vm->adopted ? "fenced" : "hardened",
			      causes->str);
	return true;
}

static void rewrite(xmlNode *journal, const struct rule *rule, xmlNode *node)
{
	if (rule->within)
		node = journal_open(journal, node, rule->within, NULL, NULL);
	if (rule->verdict == RULE_ADD)
		journal_add(journal, node, rule->name, NULL, NULL);
	else if (rule->verdict == RULE_SET)
		journal_set(journal, node, rule->name, rule->value);
	else
		journal_remove(journal, node);
}

static void rewrite_all(struct vm *vm, const struct rule *rule, GPtrArray *notes)
{
	g_autoptr(GPtrArray) matches = NULL;

	if (!applies(vm, rule))
		return;
	add_note(notes, vm, rule);
	matches = xml_select(vm->root, rule->match);
	for (unsigned int i = 0; i < matches->len; i++)
		rewrite(vm->journal, rule, matches->pdata[i]);
}

void rules_rewrite(struct vm *vm, GPtrArray *notes)
{
	for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++)
		if (is_rewrite(rule))
			rewrite_all(vm, rule, notes);
}

void rules_rewrite_in_place(struct vm *vm, GPtrArray *notes)
{
	for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++)
		if (rule->in_place)
			rewrite_all(vm, rule, notes);
}

bool rules_enforce(const struct vm *vm, GError **error)
{
	if (!rules_admit(vm, error))
		return false;
	/* The library replaces whatever memory an adopted VM's XML asks for. */
	if (vm->adopted)
		return true;
	for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
		g_autofree char *cause = NULL;

		if (is_rewrite(rule) && !rule->optional)
			cause = describe(vm, rule, VM_HARDEN_AGAIN);
		if (cause)
			return refuse(error, "%s", cause);
	}
	return true;
}

void rules_list_uncovered(const struct vm *vm, GPtrArray *notes)
{
	for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++)
		if (rule->verdict == RULE_UNCOVERED || rule->verdict == RULE_UNPLACED)
			add_note(notes, vm, rule);
}
