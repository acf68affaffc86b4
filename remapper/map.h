/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A map says how physical addresses decode to DRAM coordinates:
 *
 *   physical address --board--> linear address --XOR functions--> coordinates
 *
 * The rows of one number in all banks form a stripe, and that stripe is what the
 * planner and the checker call a row. They see memory as DRAM addresses, in
 * which row n is the n-th run of map_row_bytes() bytes. Where the row is the top
 * bits of the linear address, the two are the same. For all other maps a table
 * translates, and a row that it does not fill belongs to the host.
 */
#ifndef ZEBRAM_REMAPPER_MAP_H
#define ZEBRAM_REMAPPER_MAP_H

#include "remapper/error.h"
#include "remapper/view.h"

#define MAP_MAX_BITS 48
#define MAP_MAX_FIELD_BITS 24
#define MAP_FRAME_BITS 12
/* The lowest address bits pick a byte of the 64-bit bus. */
#define MAP_WORD_BITS 3
#define MAP_TEXT_BYTES 200
#define MAP_MAX_SPANS 256
#define MAP_MAX_GROUPS 64
#define MAP_MAX_PIECES (1u << 23)
/* A Xeon has a piece for every 16 KiB of each rank, however many ranks there are. */
#define MAP_MAX_REGISTER_PIECES (5u << 23)
/* Fences of up to 1, 2, 4 ... 1024 rows. */
#define MAP_REACH_LEVELS 11
/* For map.coupled: half of the rows that a bank has. */
#define MAP_COUPLED_HALF UINT64_MAX

enum map_field {
	MAP_CHANNEL,
	MAP_DIMM,
	MAP_RANK,
	MAP_BANK,
	MAP_ROW,
	MAP_COLUMN,
	MAP_FIELDS
};

/* The column counts 8-byte words. */
union map_coords {
	struct {
		uint32_t channel, dimm, rank, bank, row, column;
	};
	uint32_t field[MAP_FIELDS];
};

/* Bit i of the result is the parity of the input under masks[i]. */
struct map_function {
	unsigned int bits;
	uint64_t masks[MAP_MAX_FIELD_BITS];
};

/* How a board makes room for devices below 4 GiB. */
enum map_board {
	MAP_BOARD_FLAT,	   /* it does not */
	MAP_BOARD_INTEL,   /* the DRAM behind hole..4G appears at top */
	MAP_BOARD_AMD,	   /* the DRAM from 4G - offset on appears at 4G */
	MAP_BOARD_UNKNOWN, /* until a hole or an offset tells */
	MAP_BOARDS
};

/* Physical addresses that are consecutive in DRAM too. */
struct map_span {
	uint64_t phys, dram, bytes;
};

/* A line of a table: from @start on, each @bytes lie in the next of @count rows. */
struct map_run {
	uint64_t start, bytes;
	uint32_t row, count;
	uint32_t group; /* groups share no DIMM, and each numbers its own rows */
};

struct map {
	char name[MAP_TEXT_BYTES];
	char description[MAP_TEXT_BYTES];
	char source[MAP_TEXT_BYTES];
	char confidence[MAP_TEXT_BYTES];
	struct map_function functions[MAP_FIELDS];
	enum map_board board;
	enum map_board measured_on; /* the board that the file names, whatever parameters follow */
	uint64_t hole, top, offset; /* 0 if not given */
	unsigned int features;	    /* a bit for each view_feature that the DIMMs may have */
	struct view remaps;	    /* what they were measured to do */
	uint64_t coupled;	    /* rows r and r ^ coupled open together; 0 if none do */
	bool coupled_by_group;	 /* each group has its own distance, and coupled is the largest */
	unsigned int guard_rows; /* the least that the DIMMs need; 0 if not given */
	uint64_t registers;	 /* the digest of those that it was decoded from, or 0 */
	bool partial;		 /* it describes only the low address bits of its host */
	/* In place of functions: a table, in rising order, or the operator's statement. */
	struct map_run *runs;
	size_t run_count;
	uint64_t row_span; /* row numbers rise with the address, and none spans more bytes */
	unsigned int lines[MAP_FIELDS][MAP_MAX_FIELD_BITS]; /* of each mask, for messages */

	/* Derived by map_finish(). */
	unsigned int address_bits, row_shift; /* of the functions */
	unsigned int row_bits, group_shift;
	uint64_t row_bytes;
	unsigned int span_count;
	struct map_span spans[MAP_MAX_SPANS]; /* all memory, to linear addresses */
	struct map_span *pieces;	      /* to DRAM addresses if those differ; sorted */
	uint32_t *by_dram;		      /* the pieces' indices in DRAM order */
	size_t piece_count;
	uint32_t twins[MAP_MAX_GROUPS];	  /* the distance of coupled rows in each group */
	uint32_t reach[MAP_REACH_LEVELS]; /* stated: how far apart neighbours' numbers can be */
	struct view_set views;
	uint64_t inverse[MAP_FIELDS][MAP_MAX_FIELD_BITS]; /* each coordinate bit in DRAM */
};

/* Checks a map that has been filled in or changed, and derives the rest. */
int map_finish(struct map *map, struct remap_error *error);

/* Frees the table. Only a map with runs, coupled rows or scattered row bits has one. */
void map_release(struct map *map);

/* A copy in one block with its table, to be read and then given to free(). NULL without memory. */
struct map *map_pack(const struct map *map);

const char *map_field_name(enum map_field field);
const char *map_board_name(enum map_board board);

static inline uint32_t map_rows(const struct map *map)
{
	return UINT32_C(1) << map->row_bits;
}

/* The bytes that share one row number. */
static inline uint64_t map_row_bytes(const struct map *map)
{
	return map->row_bytes;
}

static inline uint64_t map_row_of(const struct map *map, uint64_t dram)
{
	return dram / map->row_bytes;
}

/* The guard rows of a domain that asks for @rows. */
static inline unsigned int map_guard_rows(const struct map *map, unsigned int rows)
{
	return rows > map->guard_rows ? rows : map->guard_rows;
}

/* How many of the map's rows make a fence of @rows real ones. More only for a stated map. */
unsigned int map_fence(const struct map *map, unsigned int rows);

/*
 * True while the board's hole and top, or its offset, are not given. Such a map
 * decodes as if the board were flat, which will do for study but not for a host.
 */
bool map_lacks_board(const struct map *map);

/* Each returns for how many bytes the translation holds, or 0 if there is none. */
uint64_t map_to_dram(const struct map *map, uint64_t phys, uint64_t *dram);
uint64_t map_to_phys(const struct map *map, uint64_t dram, uint64_t *phys);

/* The lowest DRAM address from @dram on that translates, or UINT64_MAX. */
uint64_t map_next_dram(const struct map *map, uint64_t dram);

/*
 * The coordinates that the controller sends, before any view. False if @phys is
 * not DRAM, or the map is stated. A table knows no banks: it gives its group as
 * the channel, and the word in the whole stripe as the column.
 */
bool map_decode(const struct map *map, uint64_t phys, union map_coords *coords);

/* The inverse: the address of the word at @coords. False if there is none. */
bool map_encode(const struct map *map, const union map_coords *coords, uint64_t *phys);

/* Turns the controller's coordinates into the chip's, by the map's measured remaps. */
void map_apply_remaps(const struct map *map, union map_coords *coords);

#endif
