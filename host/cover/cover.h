/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps a QEMU's RAM blocks in its domain's auxiliary file. Nothing happens until QEMU
 * maps a file of zebramfs or has one in its HOME, so the library does no harm in any other process. The calls
 * may come from any thread. Those that can fail set errno, and say why in QEMU's log.
 */
#ifndef ZEBRAM_COVER_COVER_H
#define ZEBRAM_COVER_COVER_H

#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

/* The arguments of mmap(). */
struct mapping_request {
	void *start;
	size_t bytes;
	int protection, flags, fd;
	off_t offset;
};

/* The system call itself, since the C library's name for it is now ours. */
static inline void *system_mmap(struct mapping_request request)
{
	return (void *)syscall(SYS_mmap, request.start, request.bytes, request.protection,
			       request.flags, request.fd, request.offset);
}

bool cover_is_active(void);

/* Maps a RAM block that QEMU asks for, in the domain if need be, or refuses to. */
void *cover_map_block(struct mapping_request request);

/*
 * When its guest resets, QEMU gets rid of each page that has failed, by mapping it afresh or by
 * discarding it. Neither reaches the module. This punches a hole instead, at which the module
 * replaces the frame. Returns false unless the range is one page of a shared file.
 */
bool cover_discard_page(void *start, size_t bytes);

int cover_unmap(void *start, size_t bytes);

/* QEMU has made a RAM block of this memory, which it may not have mapped for the purpose. */
void cover_note_block(void *start, size_t bytes);

/*
 * The XML of a VM that was renamed or cloned still has the paths of its former name. For the
 * manifest and the guard device, this gives the domain's own file instead, as openat() takes it.
 */
const char *cover_own_file(const char *path, int *folder);

/* Moves the pages that KVM has mapped in our process for its own memory slots. */
void cover_kvm_pages(void);

#endif
