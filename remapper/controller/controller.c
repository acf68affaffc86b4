// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "remapper/controller/vendor.h"

static const struct controller_vendor *const vendors[] = { &amd_vendor, &skylake_vendor };

static const struct controller_vendor *vendor_of(const struct dump_cpu *cpu)
{
	for (size_t i = 0; i < ARRAY_SIZE(vendors); i++)
		if (vendors[i]->knows(cpu))
			return vendors[i];
	return NULL;
}

bool controller_knows(const struct dump_cpu *cpu)
{
	return vendor_of(cpu);
}

uint64_t capture_one(struct capture *capture, enum dump_space space, uint32_t unit,
		     uint32_t address)
{
	const struct register_source *source = capture->source;
	struct dump_register entry = { space, unit, address, 0 };

	if (capture->err)
		return 0;
	capture->err = source->read(source->context, &entry, capture->error);
	if (capture->err)
		return 0;
	if (entry.value && dump_add(capture->dump, entry))
		capture->err = remap_fail(capture->error, ENOMEM, "out of memory");
	return entry.value;
}

void capture_range(struct capture *capture, enum dump_space space, uint32_t unit, uint32_t first,
		   uint32_t last)
{
	for (uint32_t address = first; address <= last; address += 4)
		capture_one(capture, space, unit, address);
}

int controller_capture(struct dump *dump, const struct register_source *source,
		       struct remap_error *error)
{
	const struct controller_vendor *vendor = vendor_of(&source->cpu);
	struct capture capture = { source, dump, error, 0 };

	if (!vendor)
		return unsupported(
			error,
			"the memory controller of this CPU (%s, family %#x, model %#x) is not known; those of AMD's Zen 2 to 5 and of Skylake and Cascade Lake Xeons are" USE_ANOTHER_MAP,
			source->cpu.vendor, source->cpu.family, source->cpu.model);
	dump->cpu = source->cpu;
	vendor->capture(&capture);
	if (capture.err)
		return capture.err;
	return dump_sort(dump, error);
}

static int read_from_dump(const void *dump, struct dump_register *entry, struct remap_error *error)
{
	entry->value = dump_get(dump, entry->space, entry->unit, entry->address);
	return 0;
}

int controller_recapture(struct dump *dump, const struct dump *from, struct remap_error *error)
{
	uint32_t *units = calloc(from->count + 1, sizeof(*units));
	struct register_source source = { from->cpu, units, 0, read_from_dump, from };
	int err;

	if (!units)
		return remap_fail(error, ENOMEM, "out of memory");
	for (size_t i = 0; i < from->count; i++)
		if (from->registers[i].space == DUMP_PCI && !from->registers[i].address)
			units[source.pci_count++] = from->registers[i].unit;
	err = controller_capture(dump, &source, error);
	free(units);
	return err;
}

static int check_ram(const struct controller *controller, struct remap_error *error)
{
	const struct extent *low = &controller->ram[0];

	if (!low->bytes || low->bytes > FOUR_GIB)
		return unsupported(error, "the end of low RAM is not below 4 GiB" DUMP_AGAIN);
	for (size_t i = 1; i < CONTROLLER_MAX_RAM_RANGES; i++)
		if (controller->ram[i].bytes > BIT(MAP_MAX_BITS) - controller->ram[i].start)
			return unsupported(error, "RAM ends above %d address bits" DUMP_AGAIN,
					   MAP_MAX_BITS);
	return 0;
}

/* The decoder sees only what was captured, so it cannot depend on a register that is not. */
int controller_open(struct controller *controller, const struct dump *dump,
		    struct remap_error *error)
{
	struct dump captured __cleanup(dump_free) = { 0 };
	int err;

	*controller = (struct controller){ .vendor = vendor_of(&dump->cpu) };
	err = controller_recapture(&captured, dump, error);
	if (err)
		return err;
	controller->digest = dump_digest(&captured);
	controller->state = calloc(1, controller->vendor->state_bytes);
	if (!controller->state)
		return remap_fail(error, ENOMEM, "out of memory");
	err = controller->vendor->open(controller, &captured, error);
	if (err)
		return err;
	return check_ram(controller, error);
}

void controller_close(struct controller *controller)
{
	free(controller->state);
	controller->state = NULL;
}

uint32_t place_row_of_piece(const struct controller_place *place, uint64_t piece)
{
	uint32_t row = 0;

	for (unsigned int i = 0; i < place->row_bits; i++)
		row |= (uint32_t)(piece >> place->row_order[i] & 1) << i;
	return row;
}

bool places_agree(const struct controller_place *a, const struct controller_place *b)
{
	return a->position == b->position && a->piece_bytes == b->piece_bytes &&
	       a->row_bits == b->row_bits && a->end == b->end &&
	       __builtin_popcountll(a->ranks) == __builtin_popcountll(b->ranks);
}

int controller_locate(const struct controller *controller, uint64_t address,
		      struct controller_place *place, struct remap_error *error)
{
	for (size_t i = 0; i < CONTROLLER_MAX_RAM_RANGES; i++) {
		const struct extent *ram = &controller->ram[i];
		int err;

		if (address - ram->start >= ram->bytes)
			continue;
		*place = (struct controller_place){ .end = ram->start + ram->bytes };
		err = controller->vendor->locate(controller->state, address, place, error);
		if (!err)
			place->row =
				place_row_of_piece(place, place->position / place->piece_bytes);
		return err;
	}
	return remap_fail(error, ERANGE, "the address is not RAM");
}
