// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * AMD's Data Fabric, from Zen 2 to Zen 5, which deals physical addresses out to
 * channels. Each channel has its own copy of the rules that concern it.
 *
 * The facts are from Linux (drivers/ras/amd/atl) and illumos (df.h, zen_umc.c).
 */
#include <inttypes.h>
#include <string.h>

#include "remapper/controller/umc.h"

#define MAX_NODES 8
#define MAX_CHANNELS 12
#define MAX_RULES 4

#define MSR_TOP_OF_LOW_RAM 0xc001001a
#define MSR_TOP_OF_RAM 0xc001001d
/* HyperTransport's addresses, from 1012 GiB to 1 TiB, are never RAM. */
#define GAP_START (UINT64_C(1012) << 30)
#define GAP_END BIT(40)

#define PCI_VENDOR_AMD 0x1022
#define FABRIC(node, function) DUMP_PCI_UNIT(0, 0, 0x18 + (node), function)
#define DF_VERSION 0x40
#define DF_INSTANCE_INFO 0x44
#define DF_HOLE 0x104
#define DF3_HASH_CONTROL 0x3f8
/* In function 1. Which of these two masks is set tells the versions before 4 apart. */
#define DF3_ID_MASK 0x208
#define DF3_5_ID_MASK 0x150

/* Bases, limits and offsets count units of 256 MiB. */
#define RULE_SHIFT 28
#define HIGHEST_INTERLEAVE_BIT 12

enum version {
	DF3,
	DF4,
	DF4_5,
	DF_UNKNOWN
};

static const struct fabric {
	const char *name;
	unsigned int function; /* of the hole, the rules and the tables that renumber channels */
	uint32_t rules, rule_bytes;
	uint32_t offsets; /* of rule 1, since rule 0 has none */
	uint32_t remaps, last_remap;
} fabrics[] = {
	[DF3] = { "AMD Data Fabric 3", 0, 0x110, 8, 0x1b4, 0x60, 0x6c },
	[DF4] = { "AMD Data Fabric 4", 7, 0xe00, 16, 0x140, 0x180, 0x19c },
	[DF4_5] = { "AMD Data Fabric 4.5", 7, 0x200, 16, 0x140, 0x180, 0x188 },
};

static const struct mode {
	enum version first, last;
	uint8_t code, ways;
} modes[] = {
	/* Without a hash. */
	{ DF3, DF4_5, 0x00, 1 },
	{ DF3, DF4_5, 0x01, 2 },
	{ DF3, DF4_5, 0x03, 4 },
	{ DF3, DF4_5, 0x05, 8 },
	/* With one. */
	{ DF3, DF3, 0x0c, 2 },
	{ DF3, DF3, 0x0d, 4 },
	{ DF3, DF3, 0x0e, 8 },
	{ DF4, DF4_5, 0x10, 2 },
	{ DF4, DF4_5, 0x11, 4 },
	{ DF4, DF4_5, 0x12, 8 },
	{ DF4, DF4_5, 0x13, 3 },
	{ DF4, DF4_5, 0x14, 6 },
	{ DF4, DF4_5, 0x15, 12 },
	{ DF4, DF4_5, 0x16, 5 },
	{ DF4, DF4_5, 0x17, 10 },
	/* With one, in steps of 2 KiB. */
	{ DF4_5, DF4_5, 0x20, 2 },
	{ DF4_5, DF4_5, 0x21, 4 },
	{ DF4_5, DF4_5, 0x22, 8 },
	{ DF4_5, DF4_5, 0x24, 3 },
	{ DF4_5, DF4_5, 0x25, 6 },
	{ DF4_5, DF4_5, 0x26, 12 },
	{ DF4_5, DF4_5, 0x28, 5 },
	{ DF4_5, DF4_5, 0x29, 10 },
};

struct rule {
	uint64_t base, end;
	uint64_t hole;	 /* the bytes below 4 GiB that the rule skips */
	uint64_t offset; /* where its addresses begin in the channel */
	unsigned int mode, interleave_bit, ways;
	bool valid, has_hole, crosses_dies, crosses_sockets, swizzles;
};

struct channel {
	struct rule rules[MAX_RULES];
	struct umc umc;
};

/* Only the channels that have a valid rule. */
struct state {
	struct channel channels[MAX_NODES * MAX_CHANNELS];
	unsigned int count;
};

static bool knows(const struct dump_cpu *cpu)
{
	return !strcmp(cpu->vendor, "AuthenticAMD") &&
	       (cpu->family == 0x17 || cpu->family == 0x19 || cpu->family == 0x1a);
}

static bool is_server(const struct dump_cpu *cpu)
{
	unsigned int series = cpu->model >> 4;

	if (cpu->family == 0x17)
		return series == 0x3;
	return series <= 0x1 || (cpu->family == 0x19 && series == 0xa);
}

static enum version version_of(uint32_t version, uint32_t df3_mask, uint32_t df3_5_mask)
{
	uint64_t major = field(version, 27, 24), minor = field(version, 23, 16);

	if (!major && field(df3_mask, 9, 0) && !field(df3_5_mask, 15, 0))
		return DF3;
	if (major == 4 && minor <= 1)
		return DF4;
	if (major == 4 && minor == 5)
		return DF4_5;
	return DF_UNKNOWN;
}

static unsigned int rules_of(enum version version, const struct dump_cpu *cpu)
{
	return version != DF3 && is_server(cpu) ? MAX_RULES : 2;
}

/* An enabled coherent station with a memory controller behind it. */
static bool is_channel(uint32_t info)
{
	return field(info, 3, 0) == 4 && field(info, 6, 6) && field(info, 26, 24) == 1;
}

static struct umc_id umc_of(enum version version, const struct dump_cpu *cpu, unsigned int node,
			    unsigned int instance)
{
	return (struct umc_id){ node, instance, version != DF3, is_server(cpu) };
}

static void capture_channel(struct capture *capture, enum version version, unsigned int node,
			    unsigned int instance)
{
	const struct fabric *fabric = &fabrics[version];
	const struct dump_cpu *cpu = &capture->source->cpu;
	uint32_t unit = DUMP_DF_UNIT(node, instance, fabric->function);
	bool used = false;

	for (unsigned int i = 0; i < rules_of(version, cpu); i++) {
		uint32_t rule = fabric->rules + i * fabric->rule_bytes;

		if (!(capture_one(capture, DUMP_DF, unit, version == DF3 ? rule : rule + 8) & 1))
			continue;
		used = true;
		capture_range(capture, DUMP_DF, unit, rule, rule + fabric->rule_bytes - 4);
		if (i)
			capture_one(capture, DUMP_DF, unit, fabric->offsets + 4 * (i - 1));
	}
	/* The controller of an empty channel may be switched off, so it is left alone. */
	if (!used)
		return;
	capture_range(capture, DUMP_DF, unit, fabric->remaps, fabric->last_remap);
	if (version == DF3)
		capture_one(capture, DUMP_DF, unit, DF3_HASH_CONTROL);
	umc_capture(capture, umc_of(version, cpu, node, instance));
}

static void capture_node(struct capture *capture, unsigned int node)
{
	uint32_t number = capture_one(capture, DUMP_PCI, FABRIC(node, 0), DF_VERSION);
	uint32_t df3_mask = 0, df3_5_mask = 0;
	enum version version;

	if (!field(number, 27, 24)) {
		df3_mask = capture_one(capture, DUMP_PCI, FABRIC(node, 1), DF3_ID_MASK);
		df3_5_mask = capture_one(capture, DUMP_PCI, FABRIC(node, 1), DF3_5_ID_MASK);
	}
	version = version_of(number, df3_mask, df3_5_mask);
	/* Reading an instance takes a write, and another version may want that elsewhere. */
	if (version == DF_UNKNOWN)
		return;
	capture_one(capture, DUMP_PCI, FABRIC(node, fabrics[version].function), DF_HOLE);
	for (unsigned int instance = 0; instance < MAX_CHANNELS; instance++)
		if (is_channel(capture_one(capture, DUMP_DF, DUMP_DF_UNIT(node, instance, 0),
					   DF_INSTANCE_INFO)))
			capture_channel(capture, version, node, instance);
}

static void capture_all(struct capture *capture)
{
	capture_one(capture, DUMP_MSR, 0, MSR_TOP_OF_LOW_RAM);
	capture_one(capture, DUMP_MSR, 0, MSR_TOP_OF_RAM);
	for (unsigned int node = 0; node < MAX_NODES; node++) {
		if (field(capture_one(capture, DUMP_PCI, FABRIC(node, 0), 0), 15, 0) !=
		    PCI_VENDOR_AMD)
			break;
		for (unsigned int function = 1; function < 8; function++)
			capture_one(capture, DUMP_PCI, FABRIC(node, function), 0);
		capture_node(capture, node);
	}
}

static struct rule parse_df3_rule(const uint32_t *words, uint32_t offset)
{
	return (struct rule){
		.valid = field(words[0], 0, 0),
		.has_hole = field(words[0], 1, 1),
		.mode = field(words[0], 5, 2),
		.crosses_dies = field(words[0], 7, 6),
		.crosses_sockets = field(words[0], 8, 8),
		.interleave_bit = 8 + field(words[0], 11, 9),
		.base = field(words[0], 31, 12) << RULE_SHIFT,
		.end = (field(words[1], 31, 12) + 1) << RULE_SHIFT,
		.offset = field(offset, 31, 12) << RULE_SHIFT,
	};
}

static struct rule parse_df4_rule(enum version version, const uint32_t *words, uint32_t offset)
{
	return (struct rule){
		.base = field(words[0], 27, 0) << RULE_SHIFT,
		.end = (field(words[1], 27, 0) + 1) << RULE_SHIFT,
		.valid = field(words[2], 0, 0),
		.has_hole = field(words[2], 1, 1),
		.swizzles = field(words[2], 11, 11),
		.interleave_bit = 8 + field(words[3], 2, 0),
		.mode = field(words[3], version == DF4 ? 8 : 9, 4),
		.crosses_dies = field(words[3], 13, 12),
		.crosses_sockets = field(words[3], 18, 18),
		.offset = field(offset, 24, 1) << RULE_SHIFT,
	};
}

static struct rule read_rule(const struct dump *dump, enum version version, struct umc_id id,
			     unsigned int index)
{
	const struct fabric *fabric = &fabrics[version];
	uint32_t unit = DUMP_DF_UNIT(id.node, id.channel, fabric->function);
	uint32_t hole = dump_get(dump, DUMP_PCI, FABRIC(id.node, fabric->function), DF_HOLE);
	uint32_t words[4] = { 0 }, offset = 0;
	struct rule rule;

	for (unsigned int i = 0; i < fabric->rule_bytes / 4; i++)
		words[i] = dump_get(dump, DUMP_DF, unit,
				    fabric->rules + index * fabric->rule_bytes + 4 * i);
	if (index)
		offset = dump_get(dump, DUMP_DF, unit, fabric->offsets + 4 * (index - 1));
	if (!field(offset, 0, 0))
		offset = 0;
	if (version == DF3)
		rule = parse_df3_rule(words, offset);
	else
		rule = parse_df4_rule(version, words, offset);
	if (rule.has_hole && field(hole, 0, 0))
		rule.hole = FOUR_GIB - (field(hole, 31, 24) << 24);
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		if (modes[i].code == rule.mode && modes[i].first <= version &&
		    version <= modes[i].last)
			rule.ways = modes[i].ways;
	return rule;
}

static int check_rule(const struct rule *rule, enum version version, struct remap_error *error)
{
	if (rule->crosses_sockets)
		return unsupported(
			error,
			"memory is interleaved across sockets (NPS0); choose NPS1, NPS2 or NPS4 in the firmware's setup");
	if (rule->crosses_dies)
		return unsupported(
			error,
			"memory is interleaved across dies; choose channel interleaving in the firmware's setup");
	if (version == DF3 && rule->mode == 6)
		return unsupported(
			error,
			"the 6-channel interleave sends a quarter of memory to distant rows, and is not decoded; fill 4 or 8 channels");
	if (!rule->ways)
		return unsupported(
			error,
			"interleave mode %#x of %s is not known; choose another NPS mode in the firmware's setup, or get a map another way",
			rule->mode, fabrics[version].name);
	if (rule->swizzles)
		return unsupported(error, "the fabric uses column swizzle" USE_ANOTHER_MAP);
	if (rule->ways > 1 && rule->interleave_bit > HIGHEST_INTERLEAVE_BIT)
		return unsupported(
			error,
			"channels are interleaved from address bit %u on; choose an interleave size of at most 4 KiB in the firmware's setup",
			rule->interleave_bit);
	return 0;
}

static int open_channel(struct controller *controller, const struct dump *dump,
			enum version version, struct umc_id id, struct remap_error *error)
{
	struct state *state = controller->state;
	struct channel *channel = &state->channels[state->count];
	bool used = false;

	for (unsigned int i = 0; i < rules_of(version, &dump->cpu); i++) {
		struct rule rule = read_rule(dump, version, id, i);
		int err;

		if (!rule.valid)
			continue;
		err = check_rule(&rule, version, error);
		if (err)
			return err;
		channel->rules[i] = rule;
		used = true;
	}
	if (!used)
		return 0;
	controller->channels = ++state->count;
	return umc_open(&channel->umc, id, dump, controller, error);
}

static int open_node(struct controller *controller, const struct dump *dump, unsigned int node,
		     struct remap_error *error)
{
	uint32_t number = dump_get(dump, DUMP_PCI, FABRIC(node, 0), DF_VERSION);
	uint32_t df3_5_mask = dump_get(dump, DUMP_PCI, FABRIC(node, 1), DF3_5_ID_MASK);
	enum version version = version_of(
		number, dump_get(dump, DUMP_PCI, FABRIC(node, 1), DF3_ID_MASK), df3_5_mask);
	unsigned int channels = 0;

	if (version == DF_UNKNOWN && !field(number, 27, 24))
		return unsupported(error, "Data Fabric version %s is not decoded" USE_ANOTHER_MAP,
				   field(df3_5_mask, 15, 0) ? "3.5" : "2 (Zen 1)");
	if (version == DF_UNKNOWN)
		return unsupported(error,
				   "Data Fabric version %u.%u is not decoded" USE_ANOTHER_MAP,
				   number >> 24 & 0xf, number >> 16 & 0xff);
	controller->name = fabrics[version].name;
	for (unsigned int instance = 0; instance < MAX_CHANNELS; instance++) {
		uint32_t unit = DUMP_DF_UNIT(node, instance, 0);
		int err;

		if (!is_channel(dump_get(dump, DUMP_DF, unit, DF_INSTANCE_INFO)))
			continue;
		if (instance != channels++)
			return unsupported(
				error,
				"socket %u has a disabled instance below channel %u, so it is not known which controller serves that channel" USE_ANOTHER_MAP,
				node, instance);
		err = open_channel(controller, dump, version,
				   umc_of(version, &dump->cpu, node, instance), error);
		if (err)
			return err;
	}
	return 0;
}

static void find_ram(struct controller *controller, const struct dump *dump)
{
	uint64_t low = field(dump_get(dump, DUMP_MSR, 0, MSR_TOP_OF_LOW_RAM), 51, 23) << 23;
	uint64_t top = field(dump_get(dump, DUMP_MSR, 0, MSR_TOP_OF_RAM), 51, 23) << 23;

	controller->ram[0] = (struct extent){ 0, low };
	if (top > FOUR_GIB)
		controller->ram[1] =
			(struct extent){ FOUR_GIB, min_u64(top, GAP_START) - FOUR_GIB };
	if (top > GAP_END)
		controller->ram[2] = (struct extent){ GAP_END, top - GAP_END };
}

static int open_all(struct controller *controller, const struct dump *dump,
		    struct remap_error *error)
{
	for (unsigned int node = 0; node < MAX_NODES; node++) {
		int err;

		if (field(dump_get(dump, DUMP_PCI, FABRIC(node, 0), 0), 15, 0) != PCI_VENDOR_AMD)
			break;
		err = open_node(controller, dump, node, error);
		if (err)
			return err;
		controller->sockets++;
	}
	if (!controller->sockets)
		return unsupported(
			error,
			"there is no Data Fabric at PCI 00:18.0, as in a VM; read the registers on the bare machine");
	find_ram(controller, dump);
	return 0;
}

static bool rules_are_alike(const struct rule *a, const struct rule *b)
{
	return a->base == b->base && a->end == b->end && a->hole == b->hole &&
	       a->offset == b->offset && a->mode == b->mode &&
	       a->interleave_bit == b->interleave_bit;
}

/* A channel, and its rule for the address in question. */
struct server {
	const struct umc *umc;
	const struct rule *rule;
};

static unsigned int find_servers(const struct state *state, uint64_t address,
				 struct server *servers, struct controller_place *place)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < state->count; i++) {
		const struct channel *channel = &state->channels[i];

		for (const struct rule *rule = channel->rules; rule < channel->rules + MAX_RULES;
		     rule++) {
			if (!rule->valid)
				continue;
			place_end_at(place, address, rule->base);
			place_end_at(place, address, rule->end);
			if (rule->base <= address && address < rule->end)
				servers[count++] = (struct server){ &channel->umc, rule };
		}
	}
	return count;
}

static int check_servers(const struct server *servers, unsigned int count, uint64_t address,
			 struct remap_error *error)
{
	if (!count)
		return unsupported(error,
				   "no channel covers the RAM at %#" PRIx64
				   ", which may be on a CXL device" USE_ANOTHER_MAP,
				   address);
	if (count != servers->rule->ways)
		return unsupported(error,
				   "the rule for %#" PRIx64
				   " interleaves %u channels, but %u have it" DUMP_AGAIN,
				   address, servers->rule->ways, count);
	for (unsigned int i = 1; i < count; i++)
		if (!rules_are_alike(servers[i].rule, servers->rule) ||
		    servers[i].umc == servers[i - 1].umc ||
		    servers[i].umc->id.node != servers->umc->id.node)
			return unsupported(
				error,
				"channel %u of socket %u has another rule or offset for %#" PRIx64
				" than the channels that it is interleaved with" FIT_LIKE_DIMMS,
				servers[i].umc->id.channel, servers[i].umc->id.node, address);
	if (address >= FOUR_GIB && address - servers->rule->base < servers->rule->hole)
		return unsupported(error,
				   "the rule for %#" PRIx64
				   " skips a hole that it does not span" DUMP_AGAIN,
				   address);
	return 0;
}

static int locate(const void *state, uint64_t address, struct controller_place *place,
		  struct remap_error *error)
{
	struct server servers[MAX_NODES * MAX_CHANNELS * MAX_RULES];
	unsigned int count = find_servers(state, address, servers, place);
	int err = check_servers(servers, count, address, error);
	const struct controller_place blank = *place;
	uint64_t spread, ranks = 0;

	if (err)
		return err;
	spread = address - servers->rule->base + servers->rule->offset * count;
	if (address >= FOUR_GIB)
		spread -= servers->rule->hole;
	for (unsigned int i = 0; i < count; i++) {
		struct controller_place own = blank;

		err = umc_locate(servers[i].umc, address, spread, count, &own, error);
		if (err)
			return err;
		if (i && !places_agree(place, &own))
			return unsupported(
				error,
				"channels %u and %u of socket %u are interleaved, but unlike in their ranks or rows" FIT_LIKE_DIMMS,
				servers[i - 1].umc->id.channel, servers[i].umc->id.channel,
				servers[i].umc->id.node);
		*place = own;
		ranks |= own.ranks;
	}
	place->socket = servers->umc->id.node;
	place->ranks = ranks;
	return 0;
}

const struct controller_vendor amd_vendor = {
	.knows = knows,
	.capture = capture_all,
	.state_bytes = sizeof(struct state),
	.open = open_all,
	.locate = locate,
};
