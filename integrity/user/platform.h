/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that integrity/ and the store take from their surroundings, for user
 * space. They include "platform.h" and no system header, and the include path
 * chooses this file or ../kernel/platform.h. The comments here bind both.
 *
 * Besides the plat_ names, a platform supplies these under the kernel's names:
 * u8 to u64, bool, size_t, U32_MAX, the errno values, memcpy(), memset(),
 * memcmp(), strcmp(), min(), max(), ARRAY_SIZE(), DIV_ROUND_UP(), __aligned(),
 * __always_inline, __ffs64(), hweight32() and prefetchw().
 */
#ifndef ZEBRAM_PLATFORM_H
#define ZEBRAM_PLATFORM_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define U32_MAX UINT32_MAX
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define DIV_ROUND_UP(n, d) (((n) + (d) - 1) / (d))
#define hweight32(word) ((unsigned int)__builtin_popcount(word))
#define prefetchw(address) __asm__("prefetchw %0" : : "m"(*(const char *)(address)))
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define __aligned(bytes) __attribute__((aligned(bytes)))
#define __ffs64(word) ((unsigned int)__builtin_ctzll(word))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/*
 * A lock whose holder never sleeps, never taken from an interrupt. Locks that
 * nest are initialised at different call sites, so a macro gives lockdep its
 * classes. A thread can be preempted at any time, so here it is a mutex.
 * Neither kind of lock is ever destroyed.
 */
typedef pthread_mutex_t plat_spinlock_t;
#define plat_spin_init(lock) pthread_mutex_init(lock, NULL)
void plat_spin_lock(plat_spinlock_t *lock);
#define plat_spin_unlock(lock) pthread_mutex_unlock(lock)

/* A lock whose holder may sleep. plat_mutex_trylock() is true on success. */
typedef pthread_mutex_t plat_mutex_t;
#define plat_mutex_init(lock) pthread_mutex_init(lock, NULL)
#define plat_mutex_lock(lock) pthread_mutex_lock(lock)
#define plat_mutex_trylock(lock) (pthread_mutex_trylock(lock) == 0)
#define plat_mutex_unlock(lock) pthread_mutex_unlock(lock)

/* A 64-bit counter that orders nothing. Zeroed memory holds the value 0. */
typedef _Atomic u64 plat_atomic_t;
#define plat_atomic_read(v) atomic_load_explicit(v, memory_order_relaxed)
#define plat_atomic_set(v, n) atomic_store_explicit(v, n, memory_order_relaxed)
#define plat_atomic_fetch_add(v, n) atomic_fetch_add_explicit(v, n, memory_order_relaxed)

/* A lock that can only be tried, and is open in zeroed memory. Its holder may sleep. */
typedef atomic_bool plat_claim_t;
#define plat_claim_try(claim) (!atomic_exchange_explicit(claim, true, memory_order_acquire))
#define plat_claim_release(claim) atomic_store_explicit(claim, false, memory_order_release)

/* The vector instructions that can be used. GFNI counts only together with AVX2. */
bool plat_has_ssse3(void);
bool plat_has_avx2(void);
bool plat_has_gfni(void);

/* Brackets vector instructions, with no sleep between. If refused, use the portable path. */
#define plat_vector_begin() true
#define plat_vector_end() ((void)0)

/* Lets other tasks run during a long loop. No spinlock is held. */
#define plat_yield() ((void)0)

/* The current CPU's number. Only a hint: the caller may have moved by the time it looks. */
unsigned int plat_cpu(void);

/* Gives up to 256 bytes fit for a key. May sleep. Returns 0 or a negative errno. */
int plat_random(void *buffer, size_t bytes);

/*
 * Random bits that do not follow from the contents of memory, so that two
 * copies of a machine differ at once. Quick, and never sleeps.
 */
u64 plat_fresh_bits(void);

/* A memset() to zero that the compiler cannot drop. */
#define plat_wipe(buffer, bytes) explicit_bzero(buffer, bytes)

/* Nanoseconds on one monotonic clock for all CPUs. Called under spinlocks. */
u64 plat_now_ns(void);

/* Sleeps for about @ns, at most two refresh windows. Waking early is harmless. */
void plat_sleep_ns(u64 ns);

/* The only accesses to guard memory: one pass, from a 64-byte boundary, under spinlocks. */
void plat_guard_read(void *to, const void *guard, size_t bytes);
void plat_guard_write(void *guard, const void *from, size_t bytes);

/* The rest is for tests and benchmarks, and only user space has it. */

enum plat_cpu_level {
	PLAT_CPU_PLAIN,
	PLAT_CPU_SSSE3,
	PLAT_CPU_AVX2, /* without GFNI, VAES or AVX-512 */
	PLAT_CPU_NATIVE,
};

/* Hides the CPU's features above @level from all that is created afterwards. */
void plat_mask_cpu(enum plat_cpu_level level);

#endif
