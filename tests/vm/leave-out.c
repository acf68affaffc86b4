// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A control for the audit. Preloaded ahead of libzebram-cover.so, it hides one kind of block
 * from it. LEAVE_OUT is the size of a RAM block in KiB, "heap" for the TPM's page, or "kvm"
 * for the APIC-access page. All else is passed on by a tail call, so that the library still
 * sees QEMU as its caller.
 */
#undef _FILE_OFFSET_BITS

#include <dlfcn.h>
#include <linux/kvm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int fd, unsigned long request, void *argument);

static void *(*next_mmap)(void *, size_t, int, int, int, off64_t);
static int (*next_madvise)(void *, size_t, int);
static int (*next_ioctl)(int, unsigned long, void *);
static const char *kind = "";

__attribute__((constructor)) static void set_up(void)
{
	next_mmap = dlsym(RTLD_NEXT, "mmap64");
	next_madvise = dlsym(RTLD_NEXT, "madvise");
	next_ioctl = dlsym(RTLD_NEXT, "ioctl");
	kind = getenv("LEAVE_OUT") ?: "";
}

void *mmap64(void *start, size_t bytes, int protection, int flags, int fd, off64_t offset)
{
	if (!next_mmap || (fd < 0 && bytes == strtoul(kind, NULL, 10) << 10))
		return (void *)syscall(SYS_mmap, start, bytes, protection, flags, fd, offset);
	return next_mmap(start, bytes, protection, flags, fd, offset);
}

int madvise(void *start, size_t bytes, int advice)
{
	if (!next_madvise || !strcmp(kind, "heap"))
		return (int)syscall(SYS_madvise, start, bytes, advice);
	return next_madvise(start, bytes, advice);
}

int ioctl(int fd, unsigned long request, void *argument)
{
	if (!next_ioctl || (request == KVM_CREATE_VCPU && !strcmp(kind, "kvm")))
		return (int)syscall(SYS_ioctl, fd, request, argument);
	return next_ioctl(fd, request, argument);
}
