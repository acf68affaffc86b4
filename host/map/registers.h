/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the registers of a host's memory controller. remapper/controller/ says which. */
#ifndef ZEBRAM_MAP_REGISTERS_H
#define ZEBRAM_MAP_REGISTERS_H

#include "map/facts.h"

/* In a copy of a host's /proc and /sys, this file stands for its registers. */
#define REGISTERS_FILE "registers.json"

/* Sets facts->registers, or else facts->no_registers. It loads no module. */
void registers_gather(Facts *facts, const char *root);

/*
 * Loads the module that AMD's registers are read through. If that fails, the
 * next facts_read() gives the cause and the remedy.
 */
void registers_load_module(void);

/* This host's facts, after loading the module. NULL if they lack the registers. */
Facts *registers_of_host(GError **error);

#endif
