// SPDX-License-Identifier: GPL-2.0-or-later
/* A session's commands: a word, then arguments, with decimal numbers. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "remapper/bits.h"
#include "remapper/format.h"
#include "session.h"

struct request {
	struct session *session;
	char *rest;
	uint64_t numbers[DRAM_MAX_REACH];
	FILE *reply;
	struct remap_error error;
};

#define refuse(request, ...) remap_fail(&(request)->error, EINVAL, __VA_ARGS__)

static bool take_number(struct request *request, uint64_t *number)
{
	const char *word = strsep(&request->rest, " ");
	char *end;

	if (!word || !isdigit((unsigned char)*word))
		return false;
	errno = 0;
	*number = strtoull(word, &end, 10);
	return !*end && !errno;
}

/* ram LOW_END PATH: adds a file. */
static int do_ram(struct request *request)
{
	int err = ram_add_file(&request->session->ram, request->rest ?: "");

	request->session->ram.low_end = request->numbers[0];
	return err ? refuse(request, "cannot map the RAM file: %s", strerror(-err)) : 0;
}

/* registers PATH: obeys the bandwidth limits in this file. */
static int do_registers(struct request *request)
{
	struct dram_config *config = &request->session->config;

	registers_unmap(config->registers);
	config->registers = registers_map(request->rest ?: "");
	return config->registers ? 0
				 : refuse(request, "cannot map the registers: %s", strerror(errno));
}

/* map TEXT, with tabs for its line ends. Forgets the view and the clusters. */
static int do_map(struct request *request)
{
	struct session *session = request->session;
	int err;

	for (char *tab = request->rest; tab && (tab = strchr(tab, '\t'));)
		*tab = '\n';
	err = map_read(&session->map, request->rest ?: "", &request->error);
	session->config.map = err ? NULL : &session->map;
	session->config.view = (struct view){ 0 };
	session_forget_clusters(session);
	return err;
}

/* view NAME */
static int do_view(struct request *request)
{
	const struct view_set *views = &request->session->map.views;

	for (unsigned int i = 0; request->rest && i < views->count; i++)
		if (!strcmp(view_name(&views->view[i]).text, request->rest)) {
			request->session->config.view = views->view[i];
			return 0;
		}
	return refuse(request, "the map allows no such view; name one like mirror-ddr4+invert");
}

/* set NAME NUMBER */
static int do_set(struct request *request)
{
	struct dram_config *config = &request->session->config;
	const char *name = strsep(&request->rest, " ");
	const struct {
		const char *name;
		uint64_t *value;
	} settings[] = {
		{ "seed", &config->seed },
		{ "threshold", &config->threshold },
		{ "window_ns", &config->window_ns },
		{ "access_ns", &config->access_ns },
		{ "conflict_ns", &request->session->conflict_ns },
		{ "open_accesses", &config->open_accesses },
		{ "weak_cells", &config->weak_cells },
		{ "trr_rows", &config->trr_rows },
		{ "limit_percent", &config->limit_percent },
		{ "limit_per_bank", &config->limit_per_bank },
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(settings); i++)
		if (!strcmp(name, settings[i].name) && take_number(request, settings[i].value))
			return 0;
	return refuse(request, "no such setting, or not a whole number");
}

/* weights NUMBER x DRAM_MAX_REACH */
static int do_weights(struct request *request)
{
	memcpy(request->session->config.weights, request->numbers, sizeof(request->numbers));
	return 0;
}

/* cluster COUNT, then that many times: BIT_IN_PAGE TO */
static int do_cluster(struct request *request)
{
	struct session *session = request->session;
	size_t count = request->numbers[0], *used = &session->config.cluster_count;
	struct dram_cluster *clusters, *cluster;
	uint64_t bit, to;

	if (!count || count > DRAM_PAGE_BITS)
		return refuse(request, "a cluster has 1 to %u cells", DRAM_PAGE_BITS);
	clusters = reallocarray(session->clusters, *used + 1, sizeof(*clusters));
	if (!clusters)
		return refuse(request, "out of memory");
	session->clusters = clusters;
	cluster = &clusters[(*used)++];
	*cluster = (struct dram_cluster){ .cells = calloc(count, sizeof(*cluster->cells)) };
	while (cluster->cells && cluster->count < count && take_number(request, &bit) &&
	       bit < DRAM_PAGE_BITS && take_number(request, &to))
		cluster->cells[cluster->count++] = (struct dram_cell){ bit / 8, bit % 8, to };
	return cluster->count == count ? 0 : refuse(request, "a cell is missing or off its page");
}

/* start: a new model with these settings, at time 0 and with no flips. */
static int do_start(struct request *request)
{
	if (!request->session->config.map)
		return refuse(request, "there is no map");
	return session_start(request->session, &request->error);
}

/* spare ON START BYTES */
static int do_spare(struct request *request)
{
	const uint64_t *numbers = request->numbers;

	ram_set_mark(&request->session->ram, numbers[1], numbers[2], RAM_SPARED, numbers[0]);
	return 0;
}

/* watch START BYTES */
static int do_watch(struct request *request)
{
	const uint64_t *numbers = request->numbers;

	ram_set_mark(&request->session->ram, numbers[0], numbers[1], RAM_WATCHED, true);
	request->session->watching = true;
	return 0;
}

static int do_unwatch(struct request *request)
{
	ram_set_mark(&request->session->ram, 0, UINT64_MAX, RAM_WATCHED, false);
	request->session->watching = false;
	return 0;
}

/* walk ROOT VIRT GUEST_PHYS BYTES: replies with the number of stray walks in the last window. */
static int do_walk(struct request *request)
{
	struct session *session = request->session;
	const uint64_t *numbers = request->numbers;

	fprintf(request->reply, "%" PRIu64 "\n", session->stray_walks);
	session->stray_walks = 0;
	session->walked = (struct walk_window){ numbers[0], numbers[1], numbers[2], numbers[3] };
	return 0;
}

static int drain(struct request *request, struct session_log *log)
{
	return session_log_drain(log, request->reply) ? 0 : refuse(request, "too many to list");
}

/* trace ON: replies VIRT PHYS BANK POSITION for each access traced so far. */
static int do_trace(struct request *request)
{
	request->session->tracing = request->numbers[0];
	return drain(request, &request->session->trace);
}

/* flips: replies PHYS BIT TO APPLIED for each since the last time. */
static int do_flips(struct request *request)
{
	return drain(request, &request->session->flips);
}

static int do_counts(struct request *request)
{
	struct dram_counts counts = dram_counts(request->session->dram);

	fprintf(request->reply, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
		counts.accesses, counts.activations, counts.peak, counts.time_ns);
	return 0;
}

static int do_next_window(struct request *request)
{
	dram_next_window(request->session->dram);
	return 0;
}

/* address BANK POSITION: replies with it, if there is RAM. */
static int do_address(struct request *request)
{
	struct dram_place place = { request->numbers[0], request->numbers[1] };
	uint64_t phys;

	if (dram_address(request->session->dram, place, &phys) &&
	    ram_byte(&request->session->ram, phys))
		fprintf(request->reply, "%" PRIu64 "\n", phys);
	return 0;
}

/* places PHYS: replies BANK POSITION for each cache line of that page. */
static int do_places(struct request *request)
{
	uint64_t page = request->numbers[0] >> MAP_FRAME_BITS << MAP_FRAME_BITS;
	struct dram_place place;

	for (unsigned int offset = 0; offset < 1 << MAP_FRAME_BITS; offset += LINE_BYTES)
		if (dram_locate(request->session->dram, page + offset, &place))
			fprintf(request->reply, "%u %u\n", place.bank, place.position);
	return 0;
}

static const struct command {
	const char *name;
	int (*run)(struct request *request);
	unsigned int numbers; /* that come first among its arguments */
	enum {
		ANY_TIME,
		STOPS_MODEL,
		NEEDS_MODEL
	} when;
} commands[] = {
	{ "ram", do_ram, 1, STOPS_MODEL },
	{ "registers", do_registers, 0, STOPS_MODEL },
	{ "map", do_map, 0, STOPS_MODEL },
	{ "view", do_view, 0, STOPS_MODEL },
	{ "set", do_set, 0, STOPS_MODEL },
	{ "weights", do_weights, DRAM_MAX_REACH, STOPS_MODEL },
	{ "cluster", do_cluster, 1, STOPS_MODEL },
	{ "start", do_start, 0, ANY_TIME },
	{ "spare", do_spare, 3, ANY_TIME },
	{ "watch", do_watch, 2, ANY_TIME },
	{ "unwatch", do_unwatch, 0, ANY_TIME },
	{ "walk", do_walk, 4, ANY_TIME },
	{ "trace", do_trace, 1, NEEDS_MODEL },
	{ "flips", do_flips, 0, NEEDS_MODEL },
	{ "counts", do_counts, 0, NEEDS_MODEL },
	{ "next-window", do_next_window, 0, NEEDS_MODEL },
	{ "address", do_address, 2, NEEDS_MODEL },
	{ "places", do_places, 1, NEEDS_MODEL },
};

static int run(const struct command *command, struct request *request)
{
	for (unsigned int i = 0; i < command->numbers; i++)
		if (!take_number(request, &request->numbers[i]))
			return refuse(request, "needs %u whole numbers", command->numbers);
	if (command->when == NEEDS_MODEL && !request->session->dram)
		return refuse(request, "the model is not started");
	if (command->when == STOPS_MODEL)
		session_stop(request->session);
	return command->run(request);
}

void session_command(struct session *session, char *line, FILE *reply)
{
	struct request request = { .session = session, .rest = line, .reply = reply };
	const char *name;
	int err = refuse(&request, "no such command");

	line[strcspn(line, "\n")] = 0;
	name = strsep(&request.rest, " ");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			err = run(&commands[i], &request);
	if (err)
		fprintf(reply, "error %s\n", request.error.text);
	else
		fputs("ok\n", reply);
}
