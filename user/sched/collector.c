#include "sched/collector.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "sys/kernel_btf.h"
#include "probe/probes.h"
#include "sched/skeleton.h"

struct collector {
	struct sched_bpf *skeleton;
	struct table *table;
	struct rows *rows;
	struct roles *roles;
	struct causes *causes;
	struct mapped_array losses;
	struct losses reported;
	int cpus;
};

/* At most half full when every row is in use, so that a thread finds a free entry. */
static uint32_t thread_entries(uint32_t row_count)
{
	return power_of_two_from(MAX(2 * row_count, FEWEST_THREAD_ENTRIES));
}

static void choose_programs(struct sched_bpf *skeleton)
{
	struct sched_config *config = &skeleton->rodata->config;
	bool needs_waking = config->stamp_waking || config->name_waker, is_default;

	config->takes_shortcut = !config->to_roles && !config->to_causes && !needs_waking &&
				 config->kinds == ALL_KINDS &&
				 !skeleton->rodata->select_config.by_cpu;
	is_default = config->takes_shortcut && !config->is_narrow &&
		     (config->keys & ~ID_KEYS) == KEY_BIT(KEY_COMM) &&
		     config->thread_mask == FEWEST_THREAD_ENTRIES - 1;
	bpf_program__set_autoload(skeleton->progs.on_any_switch, is_default);
	bpf_program__set_autoload(skeleton->progs.on_any_wakeup, is_default);
	bpf_program__set_autoload(skeleton->progs.on_switch, !is_default);
	bpf_program__set_autoload(skeleton->progs.on_wakeup, !is_default);
	bpf_program__set_autoload(skeleton->progs.on_waking, needs_waking);
}

static void configure(struct collector *collector, const struct collector_opts *opts)
{
	struct sched_bpf *skeleton = collector->skeleton;
	struct sched_config *config = &skeleton->rodata->config;

	*config = (struct sched_config){
		.keys = opts->keys,
		.kinds = opts->kinds,
		.bucket_ns = opts->bucket_ns,
		.thread_mask = thread_entries(opts->row_count) - 1,
		.is_narrow = skeleton->rodata->select_config.is_narrow,
		.from_waking = opts->from_waking,
		.stamp_waking = opts->from_waking,
		.name_waker = opts->keys & KEY_BIT(KEY_WAKER),
	};
	bpf_map__set_max_entries(skeleton->maps.threads, config->thread_mask + 1);
	bpf_map__set_max_entries(skeleton->maps.losses, collector->cpus);
	rows_configure(skeleton, opts->row_count, collector->cpus);
	roles_configure(skeleton, opts->roles, collector->cpus);
	causes_configure(skeleton, opts->causes, collector->cpus);
	if (config->name_waker || config->to_roles)
		config->preempt_count = kernel_preempt_count_layout();
	choose_programs(skeleton);
}

static int start(struct collector *collector, const struct collector_opts *opts,
		 struct selector *selector, struct error *err)
{
	struct sched_bpf *skeleton;
	struct table_totals *totals;
	int result;

	collector->table = table_new();
	if (!collector->table)
		return error_no_memory(err);
	collector->cpus = libbpf_num_possible_cpus();
	if (collector->cpus < 0)
		return error_system(err, collector->cpus,
				    "count the CPUs in /sys/devices/system/cpu");
	skeleton = collector->skeleton = sched_bpf__open();
	if (!skeleton)
		return probes_open_failed(err);
	if (opts->causes || opts->keys & CGROUP_KEYS)
		selector_name_new_cgroups(selector);
	selector_install(selector, skeleton->obj, &skeleton->rodata->select_config);
	configure(collector, opts);

	result = probes_load(skeleton->skeleton, err);
	if (!result)
		result = mapped_array_open(&collector->losses, skeleton->maps.losses, err);
	if (!result)
		result = rows_new(skeleton, selector_workloads(selector), &collector->rows, err);
	if (!result && opts->roles)
		result = roles_new(skeleton, &collector->roles, err);
	if (!result && opts->causes)
		result = causes_new(skeleton, opts->causes, &collector->causes, err);
	if (result)
		return result;
	totals = table_totals(collector->table);
	totals->start_ns = totals->end_ns = skeleton->bss->rows_opened_ns = monotonic_ns();
	result = probes_attach(skeleton->skeleton, err);
	return result ? result : selector_start(selector, err);
}

int collector_new(const struct collector_opts *opts, struct selector *selector,
		  struct collector **out, struct error *err)
{
	struct collector *collector;
	int result = probes_begin(err);

	if (result)
		return result;
	collector = aligned_alloc(CACHE_LINE, sizeof(*collector));
	if (!collector)
		return error_no_memory(err);
	*collector = (struct collector){ 0 };
	result = start(collector, opts, selector, err);
	if (result) {
		collector_free(collector);
		return result;
	}
	*out = collector;
	return 0;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	causes_free(collector->causes);
	roles_free(collector->roles);
	rows_free(collector->rows);
	mapped_array_release(&collector->losses);
	sched_bpf__destroy(collector->skeleton);
	table_free(collector->table);
	free(collector);
}

struct table *collector_table(const struct collector *collector)
{
	return collector->table;
}

int collector_drain(struct collector *collector, struct error *err)
{
	struct table_totals *totals = table_totals(collector->table);
	const struct losses *by_cpu = collector->losses.items;
	struct losses lost = { 0 };

	for (int cpu = 0; cpu < collector->cpus; cpu++) {
		lost.dropped += load_acquire(by_cpu[cpu].dropped);
		lost.discarded += load_acquire(by_cpu[cpu].discarded);
	}
	totals->dropped += lost.dropped - collector->reported.dropped;
	totals->discarded += lost.discarded - collector->reported.discarded;
	collector->reported = lost;
	totals->end_ns = monotonic_ns();
	return rows_drain(collector->rows, collector->table, totals->end_ns, err);
}

int collector_fd(const struct collector *collector)
{
	return rows_doorbell_fd(collector->rows);
}

uint64_t collector_deadline(const struct collector *collector)
{
	return rows_deadline(collector->rows);
}

int collector_tend(struct collector *collector, struct error *err)
{
	return rows_tend(collector->rows, collector->table, monotonic_ns(), err);
}

struct causes *collector_causes(const struct collector *collector)
{
	return collector->causes;
}

struct rows *collector_rows(const struct collector *collector)
{
	return collector->rows;
}

struct roles *collector_roles(const struct collector *collector)
{
	return collector->roles;
}
