/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Files for flock(). Whoever can open a file, even only to read it, can lock it for ever. So
 * nothing that a VM's start waits for may be a directory, or a file that other users can read.
 */
#ifndef ZEBRAM_CORE_LOCK_H
#define ZEBRAM_CORE_LOCK_H

/*
 * Opens @path, which only its owner can open, making it and its directory if need be. Returns
 * -1 with errno set on failure. The file is never removed, since another process may have it open.
 */
int lock_file_open(const char *path);

#endif
