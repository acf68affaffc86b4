// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The C library's calls that libzebram-cover.so takes over in a stock QEMU.
 *
 * QEMU makes a RAM block by reserving addresses and then mapping the block over them with
 * MAP_FIXED, a flag that it uses for nothing else. It then marks the block MADV_DONTFORK.
 * Its libraries use both for other things, so only calls from the program itself count.
 *
 * libvirt passes the library on to all that it runs, and the loader lets any user preload
 * it into a set-user-ID program. So it opens nothing that the real user could not.
 */
#undef _FILE_OFFSET_BITS /* or mmap() would be another name for mmap64() */
#undef _FORTIFY_SOURCE	 /* or open64() would be an inline function */

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/kvm.h>
#include <linux/userfaultfd.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "cover/cover.h"

#define EXPORT __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

static uintptr_t program_start = UINTPTR_MAX, program_end;

/* The loader lists the program first. */
static int measure_program(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD)
			continue;
		if (start < program_start)
			program_start = start;
		program_end = start + segment->p_memsz;
	}
	return 1;
}

__attribute__((constructor)) static void find_program(void)
{
	dl_iterate_phdr(measure_program, NULL);
}

static bool is_in_program(const void *code)
{
	return program_start <= (uintptr_t)code && (uintptr_t)code < program_end;
}

EXPORT void *mmap(void *start, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	struct mapping_request request = { start, bytes, protection, flags, fd, offset };

	if ((flags & MAP_FIXED) && protection != PROT_NONE && is_in_program(CALLER))
		return cover_map_block(request);
	return system_mmap(request);
}

EXPORT void *mmap64(void *start, size_t bytes, int protection, int flags, int fd, off64_t offset)
	__attribute__((alias("mmap")));

EXPORT int munmap(void *start, size_t bytes)
{
	if (cover_is_active() && is_in_program(CALLER))
		return cover_unmap(start, bytes);
	return (int)syscall(SYS_munmap, start, bytes);
}

EXPORT int madvise(void *start, size_t bytes, int advice)
{
	if (advice == MADV_DONTFORK && is_in_program(CALLER))
		cover_note_block(start, bytes);
	if (advice == MADV_DONTNEED && is_in_program(CALLER))
		cover_discard_page(start, bytes);
	return (int)syscall(SYS_madvise, start, bytes, advice);
}

/* QEMU opens fw_cfg files through GLib, so here every caller counts. */
EXPORT int open64(const char *path, int flags, ...)
{
	int folder = AT_FDCWD;
	va_list arguments;
	mode_t mode;

	va_start(arguments, flags);
	mode = va_arg(arguments, mode_t);
	va_end(arguments);

	if (cover_is_active())
		path = cover_own_file(path, &folder);
	return openat64(folder, path, flags, mode);
}

/* A fortified QEMU calls this where it gives no mode. */
EXPORT int open_without_mode(const char *path, int flags) __asm__("__open64_2");

int open_without_mode(const char *path, int flags)
{
	return open64(path, flags, 0);
}

/*
 * The kernel cannot hand faults on zebramfs to user space. QEMU would find that out only
 * after the source has given the guest up, so we fail the probe that it makes beforehand.
 */
static int refuse_post_copy(void)
{
	fputs("zebram: a hardened VM cannot migrate with post-copy; migrate without it\n", stderr);
	errno = EOPNOTSUPP;
	return -1;
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	/* QEMU passes requests as int, and the kernel also looks only at the low half. */
	unsigned int command = request;
	va_list arguments;
	void *argument;
	int result;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);

	if (command == UFFDIO_API && cover_is_active())
		return refuse_post_copy();
	result = (int)syscall(SYS_ioctl, fd, request, argument);
	if (command == KVM_CREATE_VCPU && result >= 0 && cover_is_active())
		cover_kvm_pages();
	return result;
}
