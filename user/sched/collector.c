#include "sched/collector.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "cli/command.h"
#include "sys/kernel_btf.h"
#include "probe/probes.h"
#include "sched/checks.h"
#include "sched/scan.h"
#include "sched/skeleton.h"

struct collector {
	struct sched_bpf *skeleton;
	struct table *table;
	struct rows *rows;
	struct roles *roles;
	struct causes *causes;
	struct scan scan; /* for open waits, if there are no causes to find them */
	struct mapped_array losses;
	struct losses reported;
	unsigned int keys; /* that were asked for; findings add the ids to those of the rows */
	int cpus;
	bool has_folded;
};

/* At most half full when every row is in use, so that a thread finds a free entry. */
static uint32_t thread_entries(uint32_t row_count)
{
	return power_of_two_from(MAX(2 * row_count, FEWEST_THREAD_ENTRIES));
}

/*
 * The hot paths feed the rows and the causes, and nothing else. So they are taken only if every
 * member of sched_config that is not listed here is off. Of the causes' own settings,
 * hot_causes.bpf.h heeds all but the stacks of blocks.
 */
static bool may_take_hot_path(const struct sched_bpf *skeleton)
{
	const struct sched_config *config = &skeleton->rodata->config;
	const struct sched_config plain = {
		.keys = config->keys,
		.kinds = ALL_KINDS,
		.bucket_ns = config->bucket_ns,
		.preempt_count = config->preempt_count,
		.word_mask = config->word_mask,
		.thread_mask = config->thread_mask,
		.is_narrow = config->is_narrow,
		.name_waker = config->name_waker && config->to_causes,
		.to_causes = config->to_causes,
	};

	return !memcmp(config, &plain, sizeof(plain)) &&
	       !skeleton->rodata->causes_config.with_block_stacks;
}

static void choose_programs(struct sched_bpf *skeleton, const struct collector_opts *opts)
{
	struct sched_config *config = &skeleton->rodata->config;
	bool is_hot = may_take_hot_path(skeleton);
	bool for_causes = is_hot && config->to_causes;
	bool for_rows = is_hot && !config->to_causes;
	bool is_default = for_rows && !config->is_narrow &&
			  (config->keys & ~ID_KEYS) == KEY_BIT(KEY_COMM) &&
			  config->thread_mask == FEWEST_THREAD_ENTRIES - 1;
	bool with_waking = config->stamp_waking || config->name_waker ||
			   skeleton->rodata->accounts_config.for_findings ||
			   skeleton->rodata->logs_config.with_wakeups;

	config->takes_hot_path = for_rows;
	bpf_program__set_autoload(skeleton->progs.on_switch_default, is_default);
	bpf_program__set_autoload(skeleton->progs.on_wakeup_default, is_default);
	bpf_program__set_autoload(skeleton->progs.on_switch_causes, for_causes);
	bpf_program__set_autoload(skeleton->progs.on_wakeup_causes, for_causes);
	bpf_program__set_autoload(skeleton->progs.on_switch, !is_default && !for_causes);
	bpf_program__set_autoload(skeleton->progs.on_wakeup, !is_default && !for_causes);
	bpf_program__set_autoload(skeleton->progs.on_waking, with_waking);
	bpf_program__set_autoload(skeleton->progs.scan_threads,
				  opts->causes || opts->with_open_waits);
}

static void configure(struct collector *collector, const struct collector_opts *opts)
{
	struct sched_bpf *skeleton = collector->skeleton;
	struct sched_config *config = &skeleton->rodata->config;
	bool for_findings = opts->causes && opts->causes->for_findings;
	/* Reading the kernel's BTF takes a while, and a plain count needs nothing of it. */
	const struct kernel_hooks kernel =
		opts->causes || opts->roles || opts->keys & KEY_BIT(KEY_WAKER)
			? kernel_hooks()
			: (struct kernel_hooks){ 0 };

	*config = (struct sched_config){
		.keys = opts->keys | (for_findings ? ID_KEYS : 0),
		.kinds = opts->kinds,
		.bucket_ns = opts->bucket_ns,
		.thread_mask = thread_entries(opts->row_count) - 1,
		.is_narrow = skeleton->rodata->select_config.is_narrow,
		.by_cpu = skeleton->rodata->select_config.by_cpu,
		.from_waking = opts->from_waking,
		.stamp_waking = opts->from_waking,
		.name_waker = opts->keys & KEY_BIT(KEY_WAKER),
	};
	bpf_map__set_max_entries(skeleton->maps.threads, config->thread_mask + 1);
	bpf_map__set_max_entries(skeleton->maps.losses, collector->cpus);
	rows_configure(skeleton, opts->row_count, collector->cpus);
	roles_configure(skeleton, opts->roles, &kernel, collector->cpus);
	causes_configure(skeleton, opts->causes, &kernel, collector->cpus);
	/* Under lockdown the count may not be read, and findings do without it. */
	if (config->name_waker || config->to_roles ||
	    (for_findings && !skeleton->rodata->select_config.is_locked_down))
		config->preempt_count = kernel.preempt_count;
	choose_programs(skeleton, opts);
}

/* With causes, this is what sets the scheduler's hooks going. */
static void open_first_interval(struct collector *collector)
{
	struct table_totals *totals = table_totals(collector->table);

	totals->start_ns = totals->end_ns = collector->skeleton->bss->opened_ns = monotonic_ns();
}

static int start(struct collector *collector, const struct collector_opts *opts,
		 struct selector *selector, struct error *err)
{
	struct sched_bpf *skeleton;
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
		result = check_kernel_fields(skeleton, err);
	if (!result)
		result = mapped_array_open(&collector->losses, skeleton->maps.losses, err);
	if (!result)
		result = rows_new(skeleton, selector_workloads(selector), &collector->rows, err);
	if (!result && opts->roles)
		result = roles_new(skeleton, &collector->roles, err);
	if (!result && opts->causes)
		result = causes_new(skeleton, opts->causes, selector, &collector->causes, err);
	if (result)
		return result;
	if (!opts->causes)
		open_first_interval(collector);
	result = probes_attach(skeleton->skeleton, err);
	if (!result)
		result = selector_start(selector, err);
	if (result)
		return result;
	if (opts->causes) {
		open_first_interval(collector);
		return causes_start(collector->causes, skeleton, err);
	}
	return opts->with_open_waits
		       ? scan_open(&collector->scan, skeleton->links.scan_threads, err)
		       : 0;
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
	*collector = (struct collector){ .keys = opts->keys };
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
	scan_release(&collector->scan);
	causes_free(collector->causes);
	roles_free(collector->roles);
	rows_free(collector->rows);
	mapped_array_release(&collector->losses);
	sched_bpf__destroy(collector->skeleton);
	table_free(collector->table);
	free(collector);
}

static int drain_rows(struct collector *collector, struct error *err)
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

static int list_open_waits(struct scan *scan, struct interval *interval, struct error *err)
{
	const struct thread_sample *sample = NULL;
	int result = scan_run(scan, err);

	while (!result && (sample = scan_next(scan, sample))) {
		const struct wait_event *wait = sample_wait(sample);
		struct thread_times *times;

		if (!wait || sample->is_elsewhere || wait->end_ns < wait->start_ns + OPEN_WAIT_NS)
			continue;
		times = interval_thread(interval, sample->who.kernel_tid);
		if (!times)
			return error_no_memory(err);
		times->who = sample->who;
		times->open_ns = wait->end_ns - wait->start_ns;
	}
	return result;
}

static int take_threads(struct collector *collector, bool is_last, struct interval **out,
			struct error *err)
{
	uint64_t end_ns = table_totals(collector->table)->end_ns;

	if (collector->causes)
		return causes_take_interval(collector->causes, end_ns, out, err);
	*out = interval_new();
	if (!*out)
		return error_no_memory(err);
	if (collector->scan.link &&
	    (is_last || scan_is_affordable(&collector->scan, end_ns, SCAN_SHARE_AT_REPORT)))
		return list_open_waits(&collector->scan, *out, err);
	return 0;
}

int collector_take_interval(struct collector *collector, bool is_last, struct interval **out,
			    struct error *err)
{
	int result = collector->causes ? causes_prepare_end(collector->causes, is_last, err) : 0;
	struct interval *interval = NULL;
	struct table *next;

	if (!result)
		result = drain_rows(collector, err);
	if (!result)
		result = take_threads(collector, is_last, &interval, err);
	next = result ? NULL : table_following(collector->table);
	if (!next) {
		interval_free(interval);
		return result ? result : error_no_memory(err);
	}
	interval->realtime_ns = realtime_at(table_totals(collector->table)->end_ns);
	interval->table = collector->table;
	collector->table = next;
	*out = interval;
	return 0;
}

struct table *collector_table_so_far(const struct collector *collector)
{
	return collector->table;
}

int collector_fd(const struct collector *collector)
{
	return rows_doorbell_fd(collector->rows);
}

uint64_t collector_deadline(const struct collector *collector)
{
	return MIN(rows_deadline(collector->rows),
		   collector->causes ? causes_deadline(collector->causes) : NO_DEADLINE);
}

static int bound_table(struct collector *collector, struct error *err)
{
	int result = rows_bound_table(collector->rows, collector->table, err);

	if (result > 0 && !collector->has_folded)
		note("so many threads have ended that those which waited least share rows, with "
		     "id 0; -i keeps a row for each");
	collector->has_folded |= result > 0;
	return MIN(result, 0);
}

int collector_poll(struct collector *collector, struct error *err)
{
	int result = rows_tend(collector->rows, collector->table, monotonic_ns(), err);

	if (result)
		return result;
	if (!collector->causes)
		return bound_table(collector, err);
	result = causes_drain(collector->causes, err);
	if (result || !causes_want_folding(collector->causes, collector->keys))
		return result;
	/* A thread's last rows must be in the table before the thread is gone from the interval. */
	result = drain_rows(collector, err);
	if (!result && causes_fold(collector->causes, &collector->table, collector->keys))
		return error_no_memory(err);
	return result;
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

unsigned int collector_dead_fields(const struct collector *collector)
{
	return collector->skeleton->bss->dead_fields;
}
