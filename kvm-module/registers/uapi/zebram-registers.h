/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The interface of /dev/zebram-registers, which needs CAP_SYS_ADMIN. */
#ifndef ZEBRAM_UAPI_REGISTERS_H
#define ZEBRAM_UAPI_REGISTERS_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define ZEBRAM_REGISTERS_NAME "zebram-registers"

enum {
	ZEBRAM_REGISTER_MSR, /* only the two that give the ends of RAM */
	ZEBRAM_REGISTER_DF,  /* of one instance in a node's Data Fabric */
	ZEBRAM_REGISTER_SMN, /* only the address decoding of a node's memory controllers */
};

struct zebram_register {
	__u8 space;
	__u8 node;
	__u8 instance, function; /* for ZEBRAM_REGISTER_DF */
	__u32 address;
	__u64 value; /* out */
};

/*
 * Fails with EINVAL for a register that the module does not offer, with ENODEV
 * where the kernel cannot reach it, and with EBUSY if others keep interfering.
 */
#define ZEBRAM_REGISTER_READ _IOWR(0xbe, 0x60, struct zebram_register)

#endif
