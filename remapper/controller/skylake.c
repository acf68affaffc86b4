// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Skylake and Cascade Lake Xeons. An address passes three sets of rules: the
 * source decoder (SAD) picks the socket, the target decoder (TAD) makes a
 * channel's address of it, and the rank interleave (RIR) makes a rank's.
 *
 * The facts are from Linux (skx_base.c, skx_common.c) and illumos (imc.c).
 */
#include <inttypes.h>
#include <string.h>

#include "remapper/controller/vendor.h"

#define MAX_SOCKETS 8
#define CHANNELS 6
#define CHANNELS_PER_CONTROLLER 3
#define DIMMS 2
#define RANKS_PER_DIMM 4
#define SAD_RULES 24
#define TAD_RULES 8
#define RIR_RULES 4
#define RIR_WAYS 8

#define INTEL_ID(device) ((device) << 16 | 0x8086)
#define ID_SOCKET INTEL_ID(0x2016)
#define ID_RAM_LIMITS INTEL_ID(0x2034)
#define ID_SAD INTEL_ID(0x2054)
#define ID_SOCKET_NUMBER INTEL_ID(0x2055)

#define SOCKET_BUSES 0xcc
#define SOCKET_NUMBER 0xf0
#define LAST_LOW_BLOCK 0xd0
#define LAST_HIGH_BLOCK 0xd4
#define SAD_RULE 0x60
/* In each channel. */
#define DIMM_TYPE 0x80
#define BANK_MAP 0x8c
#define TAD_OFFSET 0x90
#define RIR_RULE 0x108
#define RIR_TARGET 0x120
#define NVDIMMS 0x400
/* In the first channel of each controller. */
#define TAD_BASE 0x850
#define PAGE_POLICY 0x87c
#define TAD_LIMIT 0x880

/* Most addresses count blocks of 64 MiB. */
#define BLOCK_SHIFT 26
#define RIR_LIMIT_SHIFT 29
#define GIB_INTERLEAVE 3

/*
 * The row is made of a rank's address bits from 14 up, but not in their order,
 * and three bank bits lie among them.
 */
#define PIECE_SHIFT 14
#define BANK_BITS_AMONG_ROWS 3
static const uint8_t row_order[] = {
	0, 1, 2, 6, 14, 7, 8, 9, 10, 11, 12, 13, 15, 16, 17, 18, 19, 20
};

static const struct {
	uint8_t device, function;
	uint32_t id;
} channel_functions[CHANNELS] = {
	{ 0x0a, 0, INTEL_ID(0x2040) }, { 0x0a, 4, INTEL_ID(0x2044) }, { 0x0b, 0, INTEL_ID(0x2048) },
	{ 0x0c, 0, INTEL_ID(0x2040) }, { 0x0c, 4, INTEL_ID(0x2044) }, { 0x0d, 0, INTEL_ID(0x2048) },
};

struct channel {
	bool populated;
	uint32_t dimms[DIMMS];
	uint32_t tad_bases[TAD_RULES], tad_limits[TAD_RULES], tad_offsets[TAD_RULES];
	uint32_t rirs[RIR_RULES], rir_targets[RIR_WAYS][RIR_RULES];
};

struct socket {
	uint32_t sads[SAD_RULES][2]; /* each rule, and its eight targets */
	struct channel channels[CHANNELS];
};

struct state {
	struct socket sockets[MAX_SOCKETS];
	unsigned int count;
};

#define CHANNEL "channel %u of socket %u "

static bool knows(const struct dump_cpu *cpu)
{
	return !strcmp(cpu->vendor, "GenuineIntel") && cpu->family == 6 && cpu->model == 0x55;
}

/* Function 0 of device 0 on a socket's bus number @index, in the PCI domain of @socket. */
static uint32_t bus_of(uint32_t socket, uint32_t buses, unsigned int index)
{
	return DUMP_PCI_UNIT(socket >> 16, field(buses, 8 * index + 7, 8 * index), 0, 0);
}

static uint32_t channel_unit(uint32_t bus, unsigned int channel)
{
	return bus | DUMP_PCI_UNIT(0, 0, channel_functions[channel].device,
				   channel_functions[channel].function);
}

/* Other devices come and go, so their IDs stay out of the dump. */
static uint32_t peek_id(struct capture *capture, uint32_t unit)
{
	struct dump_register entry = { DUMP_PCI, unit, 0, 0 };

	if (!capture->err)
		capture->err =
			capture->source->read(capture->source->context, &entry, capture->error);
	return entry.value;
}

static void capture_channel(struct capture *capture, uint32_t bus, unsigned int channel)
{
	uint32_t unit = channel_unit(bus, channel);

	if (peek_id(capture, unit) != channel_functions[channel].id)
		return;
	capture_one(capture, DUMP_PCI, unit, 0);
	capture_range(capture, DUMP_PCI, unit, DIMM_TYPE, DIMM_TYPE + 4 * (DIMMS - 1));
	capture_one(capture, DUMP_PCI, unit, BANK_MAP);
	capture_range(capture, DUMP_PCI, unit, TAD_OFFSET, TAD_OFFSET + 4 * (TAD_RULES - 1));
	capture_range(capture, DUMP_PCI, unit, RIR_RULE, RIR_RULE + 4 * (RIR_RULES - 1));
	capture_range(capture, DUMP_PCI, unit, RIR_TARGET,
		      RIR_TARGET + 4 * (RIR_WAYS * RIR_RULES - 1));
	capture_one(capture, DUMP_PCI, unit, NVDIMMS);
	if (channel % CHANNELS_PER_CONTROLLER)
		return;
	capture_range(capture, DUMP_PCI, unit, TAD_BASE, TAD_BASE + 4 * (TAD_RULES - 1));
	capture_range(capture, DUMP_PCI, unit, PAGE_POLICY, TAD_LIMIT + 4 * (TAD_RULES - 1));
}

static void capture_all(struct capture *capture)
{
	for (size_t i = 0; i < capture->source->pci_count; i++) {
		uint32_t unit = capture->source->pci_units[i], buses;

		switch (peek_id(capture, unit)) {
		case ID_SOCKET:
			buses = capture_one(capture, DUMP_PCI, unit, SOCKET_BUSES);
			for (unsigned int channel = 0; channel < CHANNELS; channel++)
				capture_channel(capture, bus_of(unit, buses, 2), channel);
			break;
		case ID_RAM_LIMITS:
			capture_range(capture, DUMP_PCI, unit, LAST_LOW_BLOCK, LAST_HIGH_BLOCK + 4);
			break;
		case ID_SAD:
			capture_range(capture, DUMP_PCI, unit, SAD_RULE,
				      SAD_RULE + 8 * SAD_RULES - 4);
			break;
		case ID_SOCKET_NUMBER:
			capture_one(capture, DUMP_PCI, unit, SOCKET_NUMBER);
			break;
		default:
			continue;
		}
		capture_one(capture, DUMP_PCI, unit, 0);
	}
}

static bool is_function(const struct dump_register *entry, uint32_t id)
{
	return entry->space == DUMP_PCI && !entry->address && entry->value == id;
}

/* The first function with @id whose unit equals @wanted under @mask. */
static bool find_function(const struct dump *dump, uint32_t id, uint32_t wanted, uint32_t mask,
			  uint32_t *unit)
{
	for (size_t i = 0; i < dump->count; i++) {
		*unit = dump->registers[i].unit;
		if (is_function(&dump->registers[i], id) && (*unit & mask) == wanted)
			return true;
	}
	return false;
}

static void get_array(const struct dump *dump, uint32_t unit, uint32_t first, void *array,
		      size_t bytes)
{
	for (size_t done = 0; done < bytes; done += sizeof(uint32_t)) {
		uint32_t value = dump_get(dump, DUMP_PCI, unit, first + done);

		memcpy((char *)array + done, &value, sizeof(value));
	}
}

static bool dimm_is_present(uint32_t dimm)
{
	return field(dimm, 15, 15);
}

static unsigned int dimm_ranks(uint32_t dimm)
{
	return BIT(field(dimm, 13, 12));
}

static unsigned int dimm_row_bits(uint32_t dimm)
{
	return 12 + field(dimm, 4, 2);
}

static int open_dimm(struct controller *controller, uint32_t dimm, unsigned int channel,
		     struct remap_error *error)
{
	/* These CPUs take only registered and load-reduced DIMMs. */
	const struct dimm_kind kind = { DIMM_DDR4, DIMM_BUFFERED, 4 << field(dimm, 9, 8),
					dimm_ranks(dimm) };

	if (field(dimm, 24, 23))
		return unsupported(
			error,
			CHANNEL
			"has a stacked (3DS) DIMM; build a table with 'zebram map firmware'",
			channel, controller->sockets);
	if (kind.width > 8)
		return unsupported(
			error,
			CHANNEL
			"has x16 chips, and the row bits are known only for chips of 16 banks; build a table with 'zebram map firmware'",
			channel, controller->sockets);
	if (field(dimm, 1, 0) || kind.ranks > RANKS_PER_DIMM || dimm_row_bits(dimm) < 13 ||
	    dimm_row_bits(dimm) > ARRAY_SIZE(row_order))
		return unsupported(
			error,
			CHANNEL
			"has a DIMM with ranks, rows or columns that DDR4 does not have" DUMP_AGAIN,
			channel, controller->sockets);
	dimm_needs_add(&controller->needs, &kind);
	controller->dimms++;
	return 0;
}

static int open_channel(struct controller *controller, const struct dump *dump, uint32_t bus,
			unsigned int index, struct remap_error *error)
{
	struct state *state = controller->state;
	struct channel *channel = &state->sockets[controller->sockets].channels[index];
	uint32_t unit = channel_unit(bus, index);
	uint32_t first = channel_unit(bus, index - index % CHANNELS_PER_CONTROLLER);

	if (field(dump_get(dump, DUMP_PCI, unit, NVDIMMS), 1, 0))
		return unsupported(
			error,
			CHANNEL
			"has an NVDIMM; remove it, or build a table with 'zebram map firmware'",
			index, controller->sockets);
	get_array(dump, unit, DIMM_TYPE, channel->dimms, sizeof(channel->dimms));
	get_array(dump, first, TAD_BASE, channel->tad_bases, sizeof(channel->tad_bases));
	get_array(dump, first, TAD_LIMIT, channel->tad_limits, sizeof(channel->tad_limits));
	get_array(dump, unit, TAD_OFFSET, channel->tad_offsets, sizeof(channel->tad_offsets));
	get_array(dump, unit, RIR_RULE, channel->rirs, sizeof(channel->rirs));
	get_array(dump, unit, RIR_TARGET, channel->rir_targets, sizeof(channel->rir_targets));
	for (unsigned int i = 0; i < DIMMS; i++) {
		int err;

		if (!dimm_is_present(channel->dimms[i]))
			continue;
		err = open_dimm(controller, channel->dimms[i], index, error);
		if (err)
			return err;
		channel->populated = true;
	}
	if (channel->populated && field(dump_get(dump, DUMP_PCI, first, PAGE_POLICY), 0, 0))
		return unsupported(
			error,
			"the closed page policy spreads a 4 KiB page over several rows; choose the open or adaptive page policy in the firmware's setup");
	controller->channels += channel->populated;
	return 0;
}

static int open_socket(struct controller *controller, const struct dump *dump, uint32_t unit,
		       struct remap_error *error)
{
	uint32_t buses = dump_get(dump, DUMP_PCI, unit, SOCKET_BUSES), sad;
	struct state *state = controller->state;
	struct socket *socket = &state->sockets[state->count];

	if (state->count == MAX_SOCKETS)
		return unsupported(error, "there are more than %d sockets" USE_ANOTHER_MAP,
				   MAX_SOCKETS);
	if (!find_function(dump, ID_SAD, bus_of(unit, buses, 1), ~UINT32_C(0xff), &sad))
		return unsupported(
			error,
			"socket %u does not show its source address decoder (PCI device 8086:2054)" DUMP_AGAIN,
			state->count);
	get_array(dump, sad, SAD_RULE, socket->sads, sizeof(socket->sads));
	for (unsigned int channel = 0; channel < CHANNELS; channel++) {
		int err = open_channel(controller, dump, bus_of(unit, buses, 2), channel, error);

		if (err)
			return err;
	}
	controller->sockets = ++state->count;
	return 0;
}

static uint64_t end_of_block(uint64_t address)
{
	return (field(address, 55, BLOCK_SHIFT) + 1) << BLOCK_SHIFT;
}

static int open_all(struct controller *controller, const struct dump *dump,
		    struct remap_error *error)
{
	uint64_t top;
	uint32_t unit;

	controller->name = "Intel Skylake or Cascade Lake Xeon";
	for (size_t i = 0; i < dump->count; i++) {
		int err = 0;

		if (is_function(&dump->registers[i], ID_SOCKET))
			err = open_socket(controller, dump, dump->registers[i].unit, error);
		if (err)
			return err;
	}
	if (!controller->sockets || !find_function(dump, ID_RAM_LIMITS, 0, 0, &unit))
		return unsupported(
			error,
			"the memory controller's PCI devices (8086:2016 and 8086:2034) are hidden, as in a VM; read them on the bare machine, or build a table with 'zebram map firmware'");
	controller->ram[0].bytes = end_of_block(dump_get(dump, DUMP_PCI, unit, LAST_LOW_BLOCK));
	top = end_of_block(dump_get(dump, DUMP_PCI, unit, LAST_HIGH_BLOCK + 4) << 32 |
			   dump_get(dump, DUMP_PCI, unit, LAST_HIGH_BLOCK));
	if (top > FOUR_GIB)
		controller->ram[1] = (struct extent){ FOUR_GIB, top - FOUR_GIB };
	return 0;
}

/* The rule and its targets, or NULL. Each rule begins where the one before it ends. */
static const uint32_t *find_sad(const struct socket *socket, uint64_t address,
				struct controller_place *place)
{
	uint64_t start = 0;

	for (unsigned int i = 0; i < SAD_RULES; i++) {
		const uint32_t *sad = socket->sads[i];
		uint64_t end = (field(sad[0], 26, 7) + 1) << BLOCK_SHIFT;

		place_end_at(place, address, end);
		if (field(sad[0], 0, 0) && start <= address && address < end)
			return sad;
		start = end;
	}
	return NULL;
}

static int find_socket(const struct state *state, uint64_t address, struct controller_place *place,
		       struct remap_error *error)
{
	const uint32_t all_local = 0x88888888;
	unsigned int owners = 0;

	for (unsigned int i = 0; i < state->count; i++) {
		const uint32_t *sad = find_sad(&state->sockets[i], address, place);

		if (!sad || !(sad[1] & all_local))
			continue;
		if ((sad[1] & all_local) != all_local)
			return unsupported(
				error,
				"memory is interleaved across sockets; switch node interleaving off in the firmware's setup");
		if (field(sad[0], 2, 1) == GIB_INTERLEAVE)
			return unsupported(error,
					   "the 1 GiB interleave is not decoded" USE_ANOTHER_MAP);
		place->socket = i;
		owners++;
	}
	if (owners != 1)
		return unsupported(error, "%u sockets claim the RAM at %#" PRIx64 DUMP_AGAIN,
				   owners, address);
	return 0;
}

/* The number of the first rule that covers @address, or TAD_RULES. */
static unsigned int find_tad(const struct channel *channel, uint64_t address,
			     struct controller_place *place)
{
	for (unsigned int i = 0; i < TAD_RULES; i++) {
		uint64_t start = field(channel->tad_bases[i], 31, 12) << BLOCK_SHIFT;
		uint64_t end = (field(channel->tad_limits[i], 31, 12) + 1) << BLOCK_SHIFT;

		/* A rule has no enable bit, and a blank one would claim the first block. */
		if (!channel->tad_limits[i])
			continue;
		place_end_at(place, address, start);
		place_end_at(place, address, end);
		if (start <= address && address < end)
			return i;
	}
	return TAD_RULES;
}

/* One channel's share of an address. */
struct share {
	const struct channel *channel;
	unsigned int index, tad, ways;
	uint64_t spread; /* its address in the channel, times the ways */
};

/* Sets the ranks and their row bits. They must be alike, and start at the same @offset. */
static int find_ranks(const struct share *share, unsigned int rir, uint64_t *offset,
		      struct controller_place *place, struct remap_error *error)
{
	const struct channel *channel = share->channel;
	unsigned int ranks = 0;

	*offset = field(channel->rir_targets[0][rir], 15, 2);
	for (unsigned int way = 0; way < BIT(field(channel->rirs[rir], 29, 28)); way++) {
		uint32_t target = channel->rir_targets[way][rir], dimm = 0;
		unsigned int rank = field(target, 19, 16);

		if (rank < DIMMS * RANKS_PER_DIMM)
			dimm = channel->dimms[rank / RANKS_PER_DIMM];
		if (!dimm_is_present(dimm) || rank % RANKS_PER_DIMM >= dimm_ranks(dimm) ||
		    ranks & BIT(rank))
			return unsupported(error,
					   CHANNEL
					   "uses rank %u, which is absent or used twice" DUMP_AGAIN,
					   share->index, place->socket, rank);
		if (way &&
		    (dimm_row_bits(dimm) != place->row_bits || field(target, 15, 2) != *offset))
			return unsupported(error, CHANNEL "interleaves unlike ranks" FIT_LIKE_DIMMS,
					   share->index, place->socket);
		place->row_bits = dimm_row_bits(dimm);
		ranks |= BIT(rank);
	}
	place->ranks = (uint64_t)ranks << share->index * DIMMS * RANKS_PER_DIMM;
	return 0;
}

static int locate_in_channel(const struct share *share, uint64_t address,
			     struct controller_place *place, struct remap_error *error)
{
	for (unsigned int rir = 0; rir < RIR_RULES; rir++) {
		uint32_t rule = share->channel->rirs[rir];
		uint64_t end = (field(rule, 11, 1) + 1) * share->ways << RIR_LIMIT_SHIFT;
		uint64_t ways = share->ways << field(rule, 29, 28), offset, ranks_bytes;
		int err;

		if (!field(rule, 31, 31) || share->spread >= end)
			continue;
		err = find_ranks(share, rir, &offset, place, error);
		if (err)
			return err;
		place->row_order = row_order;
		place->piece_bytes = ways << PIECE_SHIFT;
		place->position = share->spread - (offset * ways << BLOCK_SHIFT);
		ranks_bytes = place->piece_bytes << (place->row_bits + BANK_BITS_AMONG_ROWS);
		if (place->position >= ranks_bytes)
			break;
		place_end_at(place, address, address + (end - share->spread));
		place_end_at(place, address, address + (ranks_bytes - place->position));
		return 0;
	}
	return unsupported(error, CHANNEL "has no rank for the RAM at %#" PRIx64 DUMP_AGAIN,
			   share->index, place->socket, address);
}

static int complete_share(struct share *share, uint64_t address, unsigned int count,
			  struct remap_error *error)
{
	uint32_t base = share->channel->tad_bases[share->tad];
	uint32_t limit = share->channel->tad_limits[share->tad];

	if (field(base, 5, 4) == GIB_INTERLEAVE || field(base, 7, 6) == GIB_INTERLEAVE)
		return unsupported(error, "the 1 GiB interleave is not decoded" USE_ANOTHER_MAP);
	share->ways = (field(limit, 9, 8) + 1) << field(limit, 11, 10);
	if (share->ways != count)
		return unsupported(
			error,
			"the rule for %#" PRIx64
			" interleaves %u channels, but %u have it; switch mirroring off, and fit the same DIMMs in every channel",
			address, share->ways, count);
	/* If this wraps, no rank rule covers the result. */
	share->spread =
		address - (field(share->channel->tad_offsets[share->tad], 23, 4) << BLOCK_SHIFT);
	return 0;
}

static unsigned int find_shares(const struct socket *socket, uint64_t address, struct share *shares,
				struct controller_place *place)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < CHANNELS; i++) {
		const struct channel *channel = &socket->channels[i];
		unsigned int tad =
			channel->populated ? find_tad(channel, address, place) : TAD_RULES;

		if (tad < TAD_RULES)
			shares[count++] =
				(struct share){ .channel = channel, .index = i, .tad = tad };
	}
	return count;
}

static int locate(const void *context, uint64_t address, struct controller_place *place,
		  struct remap_error *error)
{
	const struct state *state = context;
	int err = find_socket(state, address, place, error);
	struct controller_place blank;
	struct share shares[CHANNELS];
	unsigned int count;
	uint64_t ranks = 0;

	if (err)
		return err;
	count = find_shares(&state->sockets[place->socket], address, shares, place);
	if (!count)
		return unsupported(error, "no channel covers the RAM at %#" PRIx64 DUMP_AGAIN,
				   address);
	blank = *place;
	for (unsigned int i = 0; i < count; i++) {
		struct controller_place own = blank;

		err = complete_share(&shares[i], address, count, error);
		if (!err)
			err = locate_in_channel(&shares[i], address, &own, error);
		if (err)
			return err;
		if (i && !places_agree(place, &own))
			return unsupported(
				error,
				"channels %u and %u of socket %u are interleaved, but unlike in their offsets, ranks or rows" FIT_LIKE_DIMMS,
				shares[i - 1].index, shares[i].index, place->socket);
		*place = own;
		ranks |= own.ranks;
	}
	place->ranks = ranks;
	return 0;
}

const struct controller_vendor skylake_vendor = {
	.knows = knows,
	.capture = capture_all,
	.state_bytes = sizeof(struct state),
	.open = open_all,
	.locate = locate,
};
