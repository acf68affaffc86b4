/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the hook and the library agree on for a VM that the host's policy protects. Its XML
 * names nothing of ours, so they meet in the folder that libvirt gives QEMU as its HOME.
 */
#ifndef ZEBRAM_COVER_ADOPTED_H
#define ZEBRAM_COVER_ADOPTED_H

/* The mount of the domain. */
#define ADOPTED_FOLDER "zebram"

/* A file in it for each of QEMU's memory backends, numbered in the order of their creation. */
#define ADOPTED_RAM_FILE "ram.%u"

/* If this FIFO is in HOME, QEMU must read ADOPTED_PASS from it before it goes on. */
#define ADOPTED_GATE ADOPTED_FOLDER "-gate"
#define ADOPTED_PASS '1'

#endif
