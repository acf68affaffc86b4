/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel as a platform for integrity/ and the store. user/platform.h states the contract. */
#ifndef ZEBRAM_PLATFORM_H
#define ZEBRAM_PLATFORM_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/delay.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/prefetch.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/timex.h>
#include <linux/types.h>
#include <asm/archrandom.h>
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

typedef spinlock_t plat_spinlock_t;
#define plat_spin_init(lock) spin_lock_init(lock)
#define plat_spin_lock(lock) spin_lock(lock)
#define plat_spin_unlock(lock) spin_unlock(lock)

typedef struct mutex plat_mutex_t;
#define plat_mutex_init(lock) mutex_init(lock)
#define plat_mutex_lock(lock) mutex_lock(lock)
#define plat_mutex_trylock(lock) mutex_trylock(lock)
#define plat_mutex_unlock(lock) mutex_unlock(lock)

typedef atomic64_t plat_atomic_t;
#define plat_atomic_read(v) ((u64)atomic64_read(v))
#define plat_atomic_set(v, n) atomic64_set(v, n)
#define plat_atomic_fetch_add(v, n) ((u64)atomic64_fetch_add_relaxed(n, v))

typedef unsigned long plat_claim_t;
#define plat_claim_try(claim) (!test_and_set_bit_lock(0, claim))
#define plat_claim_release(claim) clear_bit_unlock(0, claim)

static inline bool plat_has_ssse3(void)
{
	return boot_cpu_has(X86_FEATURE_SSSE3);
}

static inline bool plat_has_avx2(void)
{
	return boot_cpu_has(X86_FEATURE_AVX2) &&
	       cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL);
}

static inline bool plat_has_gfni(void)
{
	return plat_has_avx2() && boot_cpu_has(X86_FEATURE_GFNI);
}

static inline bool plat_vector_begin(void)
{
	if (!irq_fpu_usable())
		return false;
	kernel_fpu_begin();
	return true;
}

#define plat_vector_end() kernel_fpu_end()
#define plat_yield() cond_resched()
#define plat_cpu() ((unsigned int)raw_smp_processor_id())
#define plat_random(buffer, bytes) get_random_bytes_wait(buffer, bytes)
#define plat_wipe(buffer, bytes) memzero_explicit(buffer, bytes)
#define plat_now_ns() ktime_get_ns()

/*
 * Without RDRAND, the kernel's generator starts afresh once it hears of a new
 * VM generation id. Until then only the cycle counter tells two copies apart.
 */
static inline u64 plat_fresh_bits(void)
{
	unsigned long bits;

	if (arch_get_random_longs(&bits, 1))
		return bits;
	return get_random_u64() ^ random_get_entropy();
}

static inline void plat_sleep_ns(u64 ns)
{
	unsigned long us = DIV_ROUND_UP(ns, NSEC_PER_USEC);

	usleep_range(us, us + 50);
}

/* The barrier keeps the compiler from reading @guard again in place of the checked copy. */
static inline void plat_guard_read(void *to, const void *guard, size_t bytes)
{
	memcpy(to, guard, bytes);
	barrier();
}

static inline void plat_guard_write(void *guard, const void *from, size_t bytes)
{
	memcpy(guard, from, bytes);
}

/* Ordinary kernel memory, all of which lies in safe rows in a hardened VM. */
extern const struct zint_allocator zint_kernel_allocator;

#endif
