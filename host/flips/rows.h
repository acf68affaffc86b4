/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who can access each row, and so who can have hammered the rows beside it. No system calls. */
#ifndef ZEBRAM_FLIPS_ROWS_H
#define ZEBRAM_FLIPS_ROWS_H

#include "flips/flip.h"
#include "remapper/layout.h"

struct rows;

/* At first nobody can access any row. @map must outlive the result. */
struct rows *rows_new(const struct map *map);
void rows_free(struct rows *rows);
typedef struct rows Rows;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, rows_free)

/* Gives @owner every row that @memory touches. Its name need not be interned. */
void rows_give(struct rows *rows, struct owner owner, unsigned int fence_rows,
	       const struct extent_list *memory);

/* Sets the row and the neighbours of @flip, and whether it is far from them. */
void rows_find_neighbours(const struct rows *rows, struct flip *flip);

#endif
