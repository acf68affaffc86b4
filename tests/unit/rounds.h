/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ZEBRAM_TESTS_ROUNDS_H
#define ZEBRAM_TESTS_ROUNDS_H

#include <stdlib.h>

/*
 * How often a seeded test repeats. The unit suite runs after every edit and must be quick, so
 * it takes @few. "scripts/test matrix" takes @all, with the same seeds and assertions.
 */
static inline unsigned int rounds_of(unsigned int few, unsigned int all)
{
	return getenv("ZEBRAM_ALL_ROUNDS") ? all : few;
}

#endif
