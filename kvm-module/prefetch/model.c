// SPDX-License-Identifier: GPL-2.0-or-later
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bits.h>
#include <linux/errno.h>
#include <linux/printk.h>
#include <asm/cpufeature.h>
#include <asm/processor.h>

#include "compat.h"
#include "model.h"

#define AMD_MSR 0xc0000108
#define AMD_FEATURE_LEAF 0x80000021
#define AMD_HAS_MSR BIT(13)
/* L1 stream, stride and region; L2 stream and up/down. */
#define AMD_OFF (GENMASK(3, 0) | BIT(5))

#define INTEL_MSR 0x1a4
#define INTEL_L2_STREAM BIT(0)
#define INTEL_L2_ADJACENT BIT(1)
#define INTEL_L1_STREAM BIT(2)
#define INTEL_L1_STRIDE BIT(3)
#define INTEL_L2_MULTIPATH BIT(5)
#define INTEL_CORE_OFF (INTEL_L2_STREAM | INTEL_L2_ADJACENT | INTEL_L1_STREAM | INTEL_L1_STRIDE)

static u64 amd_bits(void)
{
	if (boot_cpu_data.extended_cpuid_level < AMD_FEATURE_LEAF)
		return 0;
	return cpuid_eax(AMD_FEATURE_LEAF) & AMD_HAS_MSR ? AMD_OFF : 0;
}

/*
 * CPUID does not list Intel's prefetchers, and one that we missed would stay on unnoticed,
 * so an unknown model is refused. Numbers, because the kernel's names for them change.
 */
static u64 intel_bits(void)
{
	/* Efficient cores have other prefetchers, and share their L2 cache. */
	if (boot_cpu_data.x86 != 6 || boot_cpu_has(X86_FEATURE_HYBRID_CPU))
		return 0;

	/* clang-format off */
	switch (boot_cpu_data.x86_model) {
	case 0x1a: case 0x1e: case 0x1f: case 0x2e:	/* Nehalem */
	case 0x25: case 0x2c: case 0x2f:		/* Westmere */
	case 0x2a: case 0x2d: case 0x3a: case 0x3e:	/* Sandy and Ivy Bridge */
	case 0x3c: case 0x3f: case 0x45: case 0x46:	/* Haswell */
	case 0x3d: case 0x47: case 0x4f: case 0x56:	/* Broadwell */
	case 0x4e: case 0x55: case 0x5e:		/* Skylake, Cascade Lake */
	case 0x8e: case 0x9e: case 0xa5: case 0xa6:	/* Kaby to Comet Lake */
	case 0x6a: case 0x6c: case 0x7d: case 0x7e:	/* Ice Lake */
	case 0x8c: case 0x8d: case 0xa7:		/* Tiger and Rocket Lake */
		return INTEL_CORE_OFF;
	case 0x8f: case 0xcf:				/* Sapphire and Emerald Rapids */
		return INTEL_CORE_OFF | INTEL_L2_MULTIPATH;
	case 0x5c: case 0x5f: case 0x7a:		/* Goldmont */
		return INTEL_L2_STREAM | INTEL_L1_STREAM;
	}
	/* clang-format on */
	return 0;
}

int prefetch_model_detect(struct prefetch_model *model)
{
	const struct cpuinfo_x86 *cpu = &boot_cpu_data;

	if (cpu->x86_vendor == X86_VENDOR_AMD)
		*model = (struct prefetch_model){ AMD_MSR, amd_bits() };
	else if (cpu->x86_vendor == X86_VENDOR_INTEL)
		*model = (struct prefetch_model){ INTEL_MSR, intel_bits() };
	else
		*model = (struct prefetch_model){};
	if (model->off)
		return 0;
	pr_err("%s family %#x model %#x has no prefetch control that this module knows\n",
	       cpu->x86_vendor_id, cpu->x86, cpu->x86_model);
	return -ENODEV;
}
