/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared by the library, which moves these pages, and the audit, which looks for them. */
#ifndef ZEBRAM_COVER_KVM_PAGES_H
#define ZEBRAM_COVER_KVM_PAGES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/*
 * KVM maps a little shared anonymous memory into QEMU for memory slots of its own: the
 * APIC-access page, and on old Intel CPUs a page table and a task segment of three pages.
 * QEMU has no other mappings of that kind. @path is as /proc/PID/maps shows it.
 */
static inline bool is_kvms_page(const char *path, uint64_t bytes)
{
	return !strcmp(path, "/dev/zero (deleted)") && bytes <= UINT64_C(3) * 4096;
}

#endif
