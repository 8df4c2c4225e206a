#include "sched/logs.h"

#include "base/array.h"
#include "sched/causes.h"
#include "sched/skeleton.h"
#include "sys/cpu_list.h"

enum {
	FEWEST_RINGS = 16
};

static const struct ring_budget budgets[LOG_KINDS] = {
	[LOG_SWITCHES] = { 32 << 20, 4096, 65536 }, [LOG_INTERRUPTS] = { 16 << 20, 1024, 65536 },
	[LOG_WAKEUPS] = { 32 << 20, 4096, 65536 },  [LOG_ABSENCES] = { 32 << 20, 1024, 32768 },
	[LOG_SOCKETS] = { 32 << 20, 1024, 32768 },
};

struct ring_plan ring_plan_for(uint32_t possible_cpus)
{
	struct cpu_list online, present;

	if (cpu_list_read("online", &online) || cpu_list_read("present", &present))
		return (struct ring_plan){ possible_cpus, possible_cpus, possible_cpus };
	return (struct ring_plan){ possible_cpus, online.count,
				   MIN(possible_cpus,
				       MAX(MAX(2 * online.end, present.end), FEWEST_RINGS)) };
}

/* The rings of CPUs that are not online take no more memory than the others. */
uint32_t ring_length(const struct ring_budget *budget, size_t item_size,
		     const struct ring_plan *plan)
{
	size_t bytes = MIN(budget->bytes, 2 * item_size * budget->longest * plan->online);
	uint32_t length = budget->longest;

	while (length > budget->shortest && item_size * length * plan->rings > bytes)
		length /= 2;
	return length;
}

static struct bpf_map *ring_map(const struct sched_bpf *skeleton, enum log_kind kind)
{
	struct bpf_map *const maps[LOG_KINDS] = {
		skeleton->maps.switch_log,  skeleton->maps.interrupt_log, skeleton->maps.wakeup_log,
		skeleton->maps.absence_log, skeleton->maps.socket_log,
	};

	return maps[kind];
}

static bool is_wanted(enum log_kind kind, const struct causes_opts *opts)
{
	if (kind == LOG_ABSENCES || kind == LOG_SOCKETS)
		return opts->with_requests;
	return kind != LOG_WAKEUPS || opts->with_wakeup_log;
}

void logs_configure(struct sched_bpf *skeleton, const struct causes_opts *opts,
		    const struct ring_plan *plan)
{
	struct logs_config *config = &skeleton->rodata->logs_config;

	config->with_wakeups = opts && opts->with_wakeup_log;
	for (int kind = 0; kind < LOG_KINDS; kind++) {
		struct bpf_map *map = ring_map(skeleton, kind);
		uint32_t length = 1;

		if (opts && is_wanted(kind, opts))
			length = opts->log_entries && kind < TRACED_LOGS
					 ? power_of_two_from(opts->log_entries)
					 : ring_length(&budgets[kind], bpf_map__value_size(map),
						       plan);
		config->masks[kind] = length - 1;
		bpf_map__set_max_entries(map, opts ? length * plan->rings : 1);
	}
	bpf_map__set_max_entries(skeleton->maps.cpu_logs, opts ? plan->possible : 1);
	/* Each CPU has a spare one, for a holder that the thread table has never seen. */
	bpf_map__set_max_entries(
		skeleton->maps.identities,
		opts ? bpf_map__max_entries(skeleton->maps.threads) + plan->possible : 1);
}

int logs_open(struct mapped_logs *logs, struct sched_bpf *skeleton, struct error *err)
{
	int result = mapped_array_open(&logs->cpus, skeleton->maps.cpu_logs, err);

	if (!result)
		result = mapped_array_open(&logs->identities, skeleton->maps.identities, err);
	for (int kind = 0; !result && kind < LOG_KINDS; kind++)
		result = mapped_array_open(&logs->rings[kind], ring_map(skeleton, kind), err);
	logs->view = (struct logs){
		.cpus = logs->cpus.items,
		.cpu_count = bpf_map__max_entries(skeleton->maps.switch_log) /
			     (skeleton->rodata->logs_config.masks[LOG_SWITCHES] + 1),
		.switches = logs->rings[LOG_SWITCHES].items,
		.interrupts = logs->rings[LOG_INTERRUPTS].items,
		.wakeups = logs->rings[LOG_WAKEUPS].items,
		.absences = logs->rings[LOG_ABSENCES].items,
		.socket_events = logs->rings[LOG_SOCKETS].items,
		.identities = logs->identities.items,
		.identity_count = bpf_map__max_entries(skeleton->maps.identities),
	};
	for (int kind = 0; kind < LOG_KINDS; kind++)
		logs->view.lengths[kind] = skeleton->rodata->logs_config.masks[kind] + 1;
	return result;
}

void logs_close(struct mapped_logs *logs)
{
	for (int kind = 0; kind < LOG_KINDS; kind++)
		mapped_array_release(&logs->rings[kind]);
	mapped_array_release(&logs->identities);
	mapped_array_release(&logs->cpus);
}

/* Its hooks still note its interrupts. */
bool logs_lack_cpus(const struct mapped_logs *logs)
{
	for (size_t cpu = logs->view.cpu_count; cpu < logs->cpus.bytes / sizeof(struct cpu_log);
	     cpu++)
		if (load_acquire(logs->view.cpus[cpu].hard_source))
			return true;
	return false;
}
