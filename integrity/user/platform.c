// SPDX-License-Identifier: GPL-2.0-or-later
#include <cpuid.h>
#include <immintrin.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/random.h>

#include "platform.h"

/*
 * A thread can be preempted while it holds a lock, so a waiter must be able to sleep. It spins
 * first, because a running holder is done long before a sleeper could be woken.
 */
#define SPINS_BEFORE_SLEEP 200

void plat_spin_lock(plat_spinlock_t *lock)
{
	for (int i = 0; i < SPINS_BEFORE_SLEEP; i++) {
		if (!pthread_mutex_trylock(lock))
			return;
		_mm_pause();
	}
	pthread_mutex_lock(lock);
}

unsigned int plat_cpu(void)
{
	int cpu = sched_getcpu();

	return cpu < 0 ? 0 : cpu;
}

int plat_random(void *buffer, size_t bytes)
{
	return getentropy(buffer, bytes) ? -errno : 0;
}

static enum plat_cpu_level cpu_level = PLAT_CPU_NATIVE;

void plat_mask_cpu(enum plat_cpu_level level)
{
	cpu_level = level;
}

bool plat_has_ssse3(void)
{
	return cpu_level >= PLAT_CPU_SSSE3 && __builtin_cpu_supports("ssse3");
}

bool plat_has_avx2(void)
{
	return cpu_level >= PLAT_CPU_AVX2 && __builtin_cpu_supports("avx2");
}

bool plat_has_gfni(void)
{
	return cpu_level >= PLAT_CPU_NATIVE && plat_has_avx2() && __builtin_cpu_supports("gfni");
}

static bool has_rdrand;

/* Asked once, because a hypervisor traps CPUID. */
__attribute__((constructor)) static void detect_rdrand(void)
{
	unsigned int eax, ebx, ecx, edx;

	has_rdrand = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_RDRND);
}

__attribute__((target("rdrnd"))) u64 plat_fresh_bits(void)
{
	unsigned long long bits;

	/* This cannot fail here: plat_random() has already worked once, for the key. */
	if (!(has_rdrand && _rdrand64_step(&bits)) && plat_random(&bits, sizeof(bits)))
		abort();
	return bits;
}
