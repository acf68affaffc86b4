// SPDX-License-Identifier: GPL-2.0-or-later
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpuhotplug.h>
#include <linux/percpu.h>
#include <linux/spinlock.h>
#include <linux/topology.h>

#include "compat-msr.h"
#include "core.h"
#include "model.h"

struct core {
	/* Covers the register too. Nests inside a runqueue's lock; nothing nests inside it. */
	raw_spinlock_t lock;
	unsigned int holders;
	u64 found; /* the register before the first holder came */
};

struct cpu_state {
	struct core *core; /* NULL until the CPU is first seen online */
	bool holding;
};

static struct prefetch_model model __read_mostly;
static enum cpuhp_state hotplug_state;

static DEFINE_PER_CPU(struct cpu_state, cpu_states);
/* A core uses the slot of its first CPU, which outlives that CPU's going offline. */
static DEFINE_PER_CPU_SHARED_ALIGNED(struct core, cores);

static bool all_off(u64 value)
{
	return (value & model.off) == model.off;
}

static void core_hold(struct core *core)
{
	raw_spin_lock(&core->lock);
	if (!core->holders++) {
		rdmsrq(model.msr, core->found);
		if (!all_off(core->found))
			wrmsrq(model.msr, core->found | model.off);
	}
	raw_spin_unlock(&core->lock);
}

static void core_release(struct core *core)
{
	raw_spin_lock(&core->lock);
	if (!--core->holders && !all_off(core->found))
		wrmsrq(model.msr, core->found);
	raw_spin_unlock(&core->lock);
}

void prefetch_core_need_off(bool need)
{
	struct cpu_state *state = this_cpu_ptr(&cpu_states);

	if (likely(state->holding == need))
		return;
	state->holding = need;
	if (need)
		core_hold(state->core);
	else
		core_release(state->core);
}

static struct core *core_of(unsigned int cpu)
{
	struct core *own = per_cpu_ptr(&cores, cpu);
	unsigned int sibling;

	for_each_cpu(sibling, topology_sibling_cpumask(cpu))
		if (sibling != cpu && per_cpu(cpu_states, sibling).core)
			return per_cpu(cpu_states, sibling).core;
	raw_spin_lock_init(&own->lock);
	return own;
}

static bool register_exists(struct core *core)
{
	bool exists;
	u64 value;

	raw_spin_lock_irq(&core->lock);
	exists = !rdmsrq_safe(model.msr, &value) && !wrmsrq_safe(model.msr, value | model.off) &&
		 !wrmsrq_safe(model.msr, value);
	raw_spin_unlock_irq(&core->lock);
	return exists;
}

/* A hypervisor may drop writes, or invent siblings that share nothing. */
static bool register_works(struct core *core, unsigned int cpu)
{
	unsigned int sibling;
	bool works = true;
	u64 value;

	local_irq_disable();
	core_hold(core);
	local_irq_enable();

	for_each_cpu(sibling, topology_sibling_cpumask(cpu))
		works &= !rdmsrq_safe_on_cpu(sibling, model.msr, &value) && all_off(value);

	local_irq_disable();
	core_release(core);
	local_irq_enable();
	return works;
}

/*
 * Runs on @cpu, before the scheduler gives it anything but kernel threads, which are never
 * flagged. Going offline needs no counterpart: a CPU lets go when it switches to one of them.
 */
static int cpu_arrives(unsigned int cpu)
{
	struct core *core = core_of(cpu);

	if (!register_exists(core) || !register_works(core, cpu)) {
		pr_err("CPU %u does not obey its prefetch control, MSR %#x; is this a VM?\n", cpu,
		       model.msr);
		return -ENODEV;
	}
	per_cpu(cpu_states, cpu).core = core;
	return 0;
}

int prefetch_core_init(void)
{
	int ret = prefetch_model_detect(&model);

	if (ret)
		return ret;
	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "zebram/prefetch:online", cpu_arrives, NULL);
	if (ret < 0)
		return ret;
	hotplug_state = ret;
	return 0;
}

void prefetch_core_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}
