// SPDX-License-Identifier: GPL-2.0-or-later
/* Row buffers, and the disturbance that activations cause. */
#include <errno.h>
#include <stdlib.h>

#include "dram-private.h"
#include "remapper/bits.h"

#define MAX_BANK_BITS 16
#define MAX_THRESHOLD 1000000000
#define MAX_WEAK_CELLS 4096
#define MAX_PERCENT 10000

static int check_config(const struct dram_config *config, struct remap_error *error)
{
	if (dram_bank_bits(config->map) > MAX_BANK_BITS)
		return remap_fail(error, EINVAL, "the map has over %d banks", 1 << MAX_BANK_BITS);
	if (!config->threshold || config->threshold > MAX_THRESHOLD)
		return remap_fail(error, EINVAL, "the threshold must be 1 to %d", MAX_THRESHOLD);
	if (!config->weak_cells || config->weak_cells > MAX_WEAK_CELLS)
		return remap_fail(error, EINVAL, "a row has 1 to %d weak cells", MAX_WEAK_CELLS);
	if (config->trr_rows > DRAM_MAX_TRR)
		return remap_fail(error, EINVAL, "TRR tracks at most %d rows", DRAM_MAX_TRR);
	if (!config->window_ns || !config->access_ns || !config->open_accesses)
		return remap_fail(error, EINVAL, "no time or number of accesses may be 0");
	if (config->registers && (!config->limit_percent || config->limit_percent > MAX_PERCENT))
		return remap_fail(error, EINVAL, "a limit lets 1 to %d percent through",
				  MAX_PERCENT);
	for (int i = 0; i < DRAM_MAX_REACH; i++)
		if (config->weights[i] > DRAM_FULL_WEIGHT)
			return remap_fail(error, EINVAL, "no weight may exceed 1");
	return 0;
}

int dram_create(struct dram **out, const struct dram_config *config, struct remap_error *error)
{
	int err = check_config(config, error);
	struct dram *dram;

	if (err)
		return err;
	dram = calloc(1, sizeof(*dram));
	if (dram) {
		dram->config = *config;
		dram->bank_count = 1U << dram_bank_bits(config->map);
		dram->banks = calloc(dram->bank_count, sizeof(*dram->banks));
		dram->rows = calloc((size_t)map_rows(config->map) * dram->bank_count,
				    sizeof(*dram->rows));
		dram->limit_ready_ns = dram_limit_queues(dram);
	}
	if (!dram || !dram->banks || !dram->rows || !dram->limit_ready_ns) {
		dram_destroy(dram);
		return remap_fail(error, ENOMEM, "no memory for so many rows; use a smaller map");
	}
	*out = dram;
	return 0;
}

void dram_destroy(struct dram *dram)
{
	if (!dram)
		return;
	free(dram->banks);
	free(dram->rows);
	free(dram->limit_ready_ns);
	free(dram);
}

static struct dram_place beside(struct dram_place place, int distance)
{
	place.position += distance;
	return place;
}

/* NULL past either end of the bank: a position below 0 has wrapped, and no view undoes that. */
static struct dram_row *row_at(struct dram *dram, struct dram_place place)
{
	uint32_t row = view_row(&dram->config.view, place.position);

	if (row >= map_rows(dram->config.map))
		return NULL;
	return &dram->rows[(size_t)row * dram->bank_count + place.bank];
}

static void refresh(struct dram *dram, struct dram_place place)
{
	struct dram_row *row = row_at(dram, place);

	if (row)
		*row = (struct dram_row){ 0 };
}

static uint64_t cell_threshold(const struct dram_config *config, uint32_t index)
{
	return config->threshold + config->threshold * index / config->weak_cells;
}

static void disturb(struct dram *dram, struct dram_place place, uint64_t weight, uint32_t window)
{
	const struct dram_config *config = &dram->config;
	struct dram_row *row = row_at(dram, place);
	uint64_t level;

	if (!row)
		return;
	if (row->window != window)
		*row = (struct dram_row){ .window = window };
	row->disturbance += weight;
	level = row->disturbance / DRAM_FULL_WEIGHT;
	dram->counts.peak = max_u64(dram->counts.peak, level);
	while (row->leaked < config->weak_cells && level >= cell_threshold(config, row->leaked))
		dram_cell_leak(dram, place, row->leaked++);
}

static void activate(struct dram *dram, struct dram_place place, uint64_t now_ns)
{
	const uint64_t *weights = dram->config.weights;
	uint32_t window = now_ns / dram->config.window_ns;

	dram->counts.activations++;
	refresh(dram, place); /* opening a row restores its charge */
	for (int i = 0; i < DRAM_MAX_REACH && weights[i]; i++) {
		disturb(dram, beside(place, -i - 1), weights[i], window);
		disturb(dram, beside(place, i + 1), weights[i], window);
	}
	if (dram_trr_notices(dram, place, now_ns)) {
		refresh(dram, beside(place, -1));
		refresh(dram, beside(place, 1));
	}
}

void dram_access(struct dram *dram, const struct dram_access *access)
{
	struct dram_place place;
	struct dram_bank *bank;
	uint64_t now_ns;

	if (!dram_locate(dram, access->phys, &place))
		return;
	dram->counts.accesses++;
	now_ns = dram_clock_serve(dram, access, place.bank);
	bank = &dram->banks[place.bank];
	if (!bank->open_accesses || bank->open_position != place.position) {
		dram->counts.conflicts += bank->open_accesses != 0;
		bank->open_position = place.position;
		bank->open_accesses = dram->config.open_accesses;
		activate(dram, place, now_ns);
	}
	bank->open_accesses = access->closes_row ? 0 : bank->open_accesses - 1;
}

struct dram_counts dram_counts(const struct dram *dram)
{
	return dram->counts;
}
