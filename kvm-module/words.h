/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The loops that touch every byte of the pool. The benchmark compiles this file too, so it
 * includes no header of the kernel's own. A file that includes it includes <asm/asm.h> first.
 */
#ifndef ZEBRAM_WORDS_H
#define ZEBRAM_WORDS_H

#include <linux/types.h>

#define WORDS_IN_FRAME 512
#define WORDS_IN_LINE 8
#define WORDS_UNREADABLE (-1)
/* The kernel cannot preempt a fill. This many frames take it about a tenth of a millisecond. */
#define WORDS_FILL_FRAMES 256

/*
 * Fills @count words, which are whole frames. It needs AVX, and overwrites ymm0.
 *
 * These stores go past the cache, so zeroing one VM does not evict the others' data. The string
 * instructions behind memset() do that only for tens of MiB at once, and a stripe is shorter.
 */
static inline void words_fill(__u64 *words, __u64 value, unsigned long count)
{
	asm volatile("   vbroadcastsd %[value], %%ymm0\n"
		     "1: vmovntdq %%ymm0, (%[words])\n"
		     "   vmovntdq %%ymm0, 32(%[words])\n"
		     "   add $64, %[words]\n"
		     "   sub $8, %[count]\n"
		     "   jnz 1b\n"
		     "   sfence"
		     : [words] "+r"(words), [count] "+r"(count)
		     : [value] "m"(value)
		     : "cc", "memory");
}

/* The CPU's own prefetcher stops at the end of a frame, and a scan would wait there each time. */
static inline void words_prefetch(const __u64 *frame)
{
	for (int index = 0; index < WORDS_IN_FRAME; index += WORDS_IN_LINE)
		asm volatile("prefetcht1 %0" : : "m"(frame[index]));
}

/*
 * Returns the index of the first word of @frame, from @index on, that is not @value, or
 * WORDS_IN_FRAME if there is none.
 *
 * We read the rows that are most likely to be damaged, and an error that ECC cannot correct
 * would normally stop the host. The exception table turns it into WORDS_UNREADABLE. The kernel's
 * copy_mc_to_kernel() does the same only on some CPUs, and would add a copy.
 */
static inline int words_find_other(const __u64 *frame, int index, __u64 value)
{
	/* clang-format off */
#pragma GCC unroll 8
	for (; index < WORDS_IN_FRAME; index++)
		asm goto("1: cmpq %0, %1\n"
			 "   jne %l[found]\n"
			 _ASM_EXTABLE_TYPE(1b, %l[unreadable], EX_TYPE_DEFAULT_MCE_SAFE)
			 : : "r"(value), "m"(frame[index]) : "cc" : found, unreadable);
	/* clang-format on */
found:
	return index;
unreadable:
	return WORDS_UNREADABLE;
}

#endif
