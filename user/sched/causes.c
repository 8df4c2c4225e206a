#include "sched/causes.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "sched/booking.h"
#include "sched/blind_spots.h"
#include "sched/events.h"
#include "sched/interrupt_hooks.h"
#include "sched/logs.h"
#include "sched/namer.h"
#include "sched/requests.h"
#include "sched/scan.h"
#include "sched/skeleton.h"
#include "sched/syscall_classes.h"
#include "sys/cpu_list.h"

#define DRAIN_PERIOD_NS (100 * NS_PER_MS)

enum {
	FEWEST_TO_FOLD = 1024,
	WALK_FOR_A_REQUEST = 256, /* of a blame_source */
};

struct causes {
	struct causes_opts opts;
	struct causes_control *control;
	struct namer names;
	struct mapped_logs logs;
	struct mapped_array accounts;
	struct event_rings events;
	struct ring_buffer *records;
	struct doorbell doorbell;
	struct scan scan;
	struct members members;
	struct usage usage;
	struct booking booking;
	struct labels labels;
	struct requests *requests; /* may be NULL */
	unsigned int blind_spots;  /* that last for the whole run */
	uint64_t lost_waits;	   /* the kernel's counts at the end of the last interval */
	uint64_t lost_records;
	uint64_t deadline_ns;
};

static void configure_accounts(struct sched_bpf *skeleton, const struct causes_opts *opts)
{
	uint32_t threads = bpf_map__max_entries(skeleton->maps.threads);
	bool for_findings = opts && opts->for_findings;

	bpf_map__set_max_entries(skeleton->maps.accounts, opts ? threads : 1);
	bpf_map__set_max_entries(skeleton->maps.timelines, for_findings ? threads : 1);
	skeleton->rodata->accounts_config.for_findings = for_findings;
	memcpy(skeleton->rodata->accounts_config.classes, syscall_classes, SYSCALL_CLASSES);
}

/* Under lockdown, BPF may not read what the sockets' hooks need. */
static void configure_hooks(struct sched_bpf *skeleton, const struct causes_opts *opts,
			    const struct kernel_hooks *kernel)
{
	bool with_locks = opts && opts->for_findings && kernel->has_locks;

	interrupt_hooks_configure(skeleton, opts, kernel);
	bpf_program__set_autoload(skeleton->progs.on_lock_awaited, with_locks);
	bpf_program__set_autoload(skeleton->progs.on_lock_taken, with_locks);
	bpf_map__set_max_entries(skeleton->maps.lock_stacks,
				 opts && opts->for_findings ? LOCK_STACKS : 1);
	requests_configure(skeleton,
			   opts && opts->with_requests &&
				   !skeleton->rodata->select_config.is_locked_down,
			   kernel);
	skeleton->rodata->causes_config.has_steal_time = kernel->has_steal_time;
	skeleton->rodata->accounts_config.lacks_psi =
		opts && (!kernel->has_memstall_mark || !kernel_accounts_pressure());
}

void causes_configure(struct sched_bpf *skeleton, const struct causes_opts *opts,
		      const struct kernel_hooks *kernel, int cpus)
{
	struct causes_config *config = &skeleton->rodata->causes_config;
	const struct ring_plan plan = opts ? ring_plan_for(cpus) : (struct ring_plan){ 0 };

	configure_hooks(skeleton, opts, kernel);
	config->with_waker_stacks = opts && opts->with_waker_stacks;
	config->with_block_stacks = opts && opts->for_findings && opts->on_stack;
	logs_configure(skeleton, opts, &plan);
	events_configure(skeleton, config->with_waker_stacks, &plan);
	configure_accounts(skeleton, opts);
	bpf_map__set_max_entries(skeleton->maps.stack_slots,
				 config->with_block_stacks   ? 2 * STACK_SLOTS
				 : config->with_waker_stacks ? STACK_SLOTS
							     : 1);
	bpf_map__set_max_entries(skeleton->maps.records, opts ? RECORD_BYTES : getpagesize());
	bpf_map__set_max_entries(skeleton->maps.causes_doorbell, getpagesize());
	bpf_program__set_autoload(skeleton->progs.on_migration, opts);
	if (!opts)
		return;
	config->stall_ns = opts->stall_ns ? opts->stall_ns : DEFAULT_STALL_NS;
	config->min_ns = opts->min_ns == NO_LONG_WAITS ? config->stall_ns : opts->min_ns;
	config->send_ns = MIN(MIN(config->min_ns, config->stall_ns), OPEN_WAIT_NS);
	skeleton->rodata->config.to_causes = true;
	skeleton->rodata->config.name_waker |= opts->with_wakers || opts->with_waker_stacks;
}

/* Stacks come for each long block, as the kernel does not know which held work up. */
static int take_stack(const struct causes *causes, const struct stack_record *record)
{
	if (record->blocked_tid &&
	    !block_judge_counted(&causes->booking.blocks, record->blocked_tid) &&
	    !(causes->requests &&
	      requests_were_held_up(causes->requests, record->blocked_tid, record->time_ns)))
		return 0;
	return causes->opts.on_stack(record, causes->opts.context);
}

static int take_record(void *context, void *record, size_t size)
{
	struct causes *causes = context;
	const struct member_record *member = record;

	(void)size;
	if (member->type == RECORD_BLOCK)
		return book_block(&causes->booking, record);
	if (member->type == RECORD_STACK)
		return take_stack(causes, record);
	workload_of(&causes->names, &member->who); /* while its cgroup still exists */
	return members_take_record(&causes->members, member);
}

static int take_records(struct causes *causes)
{
	return ring_buffer__consume(causes->records) < 0 ? -ENOMEM : 0;
}

static int take_event(void *context, const struct wait_record *record)
{
	struct causes *causes = context;
	bool has_stack = causes->opts.with_waker_stacks && record->has_stack;

	/* The thread may have joined since the records were read. */
	if (!members_find(&causes->members, record->wait.who.kernel_tid) && take_records(causes))
		return -ENOMEM;
	return book_wait(&causes->booking, &record->wait, has_stack ? &record->stack : NULL);
}

static int open_maps(struct causes *causes, struct sched_bpf *skeleton, struct error *err)
{
	int result = doorbell_open(&causes->doorbell, skeleton->maps.causes_doorbell,
				   &causes->control->doorbell_armed, err);

	if (!result)
		result = logs_open(&causes->logs, skeleton, err);
	if (!result)
		result = events_open(&causes->events, skeleton, err);
	if (!result)
		result = mapped_array_open(&causes->accounts, skeleton->maps.accounts, err);
	if (result)
		return result;
	causes->records =
		ring_buffer__new(bpf_map__fd(skeleton->maps.records), take_record, causes, NULL);
	return causes->records ? 0 : error_system(err, -errno, "map the kernel's ring buffer");
}

static void connect_parts(struct causes *causes)
{
	struct cpu_list isolated;

	causes->members = (struct members){
		.map = HASH_MAP_OF(struct member, kernel_tid),
		.accounts = causes->accounts.items,
		.logs = &causes->logs.view,
		.keeps_idle = causes->opts.for_findings,
		.interval = interval_new(),
	};
	causes->usage = usage_empty(&causes->members, &causes->names);
	causes->booking = (struct booking){
		.opts = &causes->opts,
		.members = &causes->members,
		.usage = &causes->usage,
		.source = { .logs = &causes->logs.view, .names = &causes->names },
		.blocks = block_judge_empty(&causes->names),
	};
	cpu_list_read("isolated", &isolated);
	memcpy(causes->booking.source.isolated_cpus, isolated.words,
	       sizeof(causes->booking.source.isolated_cpus));
}

int causes_new(struct sched_bpf *skeleton, const struct causes_opts *opts,
	       struct selector *selector, struct causes **out, struct error *err)
{
	struct causes *causes = calloc(1, sizeof(*causes));
	int result;

	if (!causes)
		return error_no_memory(err);
	causes->opts = *opts;
	causes->opts.stall_ns = skeleton->rodata->causes_config.stall_ns;
	causes->control = &skeleton->bss->causes_control;
	causes->labels = labels_empty(bpf_map__fd(skeleton->maps.lock_stacks));
	causes->names = namer_of(selector);
	causes->names.label = labels_find;
	causes->names.labels = &causes->labels;
	causes->blind_spots = blind_spots_of(skeleton, opts);
	/* Such a sample is summed over seconds at least. Long waits are all sent in any case. */
	causes->events.is_sparse =
		opts->is_always_on || (!opts->for_findings && opts->min_ns == NO_LONG_WAITS);
	result = open_maps(causes, skeleton, err);
	connect_parts(causes);
	if (!result && !causes->members.interval)
		result = error_no_memory(err);
	if (result) {
		causes_free(causes);
		return result;
	}
	*out = causes;
	return 0;
}

void causes_free(struct causes *causes)
{
	if (!causes)
		return;
	requests_free(causes->requests);
	labels_release(&causes->labels);
	block_judge_release(&causes->booking.blocks);
	usage_release(&causes->usage);
	members_release(&causes->members);
	scan_release(&causes->scan);
	ring_buffer__free(causes->records);
	mapped_array_release(&causes->accounts);
	events_close(&causes->events);
	logs_close(&causes->logs);
	doorbell_close(&causes->doorbell);
	free(causes);
}

int causes_fd(const struct causes *causes)
{
	return causes->doorbell.fd;
}

uint64_t causes_deadline(const struct causes *causes)
{
	return MIN(causes->deadline_ns, requests_deadline(causes->requests));
}

const struct logs *causes_logs(const struct causes *causes)
{
	return &causes->logs.view;
}

const struct namer *causes_names(const struct causes *causes)
{
	return &causes->names;
}

static int take_rings(struct causes *causes)
{
	const struct causes_opts *opts = &causes->opts;

	doorbell_consume(&causes->doorbell);
	store_seq_cst(causes->control->reader_waits, opts->reads_logs || opts->for_findings);
	doorbell_arm(&causes->doorbell);
	return take_records(causes) || events_drain(&causes->events, take_event, causes) ? -ENOMEM
											 : 0;
}

static void look_for_sched_ext(struct causes *causes)
{
	char state[16];

	causes->booking.source.has_sched_ext =
		!read_small_file("/sys/kernel/sched_ext/state", state, sizeof(state)) &&
		!strcmp(state, "enabled");
	if (causes->booking.source.has_sched_ext)
		causes->members.interval->caveats |= CAVEAT_SCHED_EXT;
}

/* The rings are read after the scan, so that every wait which ended before a sample is known. */
static int scan_threads(struct causes *causes, struct error *err)
{
	const struct thread_sample *sample = NULL;
	int result = scan_run(&causes->scan, err);

	if (result)
		return result;
	look_for_sched_ext(causes);
	result = take_rings(causes);
	while (!result && (sample = scan_next(&causes->scan, sample))) {
		if (sample->core_scheduling)
			causes->members.interval->caveats |= CAVEAT_CORE_SCHEDULING;
		result = members_take_sample(&causes->members, sample, false) ||
			 book_sample(&causes->booking, sample);
	}
	if (result || members_end_scan(&causes->members, causes->scan.start_ns))
		return error_no_memory(err);
	return 0;
}

/* It books no wait, as the caller is not ready for its callbacks before the first drain. */
static int find_members(struct causes *causes, struct error *err)
{
	const struct thread_sample *sample = NULL;
	int result = scan_run(&causes->scan, err);

	while (!result && (sample = scan_next(&causes->scan, sample)))
		if (members_take_sample(&causes->members, sample, true))
			return error_no_memory(err);
	return result;
}

static int start_requests(struct causes *causes, struct sched_bpf *skeleton, struct error *err)
{
	const struct causes_opts *opts = &causes->opts;
	const struct traffic_opts traffic = { opts->thread_keys, .is_always_on = opts->is_always_on,
					      .min_ns = opts->min_request_ns,
					      .on_request = opts->on_request,
					      .context = opts->context };
	struct blame_source source = causes->booking.source;

	source.walk_limit = WALK_FOR_A_REQUEST;
	return requests_new(skeleton, &traffic, causes->members.interval, &source, &causes->labels,
			    &causes->requests, err);
}

int causes_start(struct causes *causes, struct sched_bpf *skeleton, struct error *err)
{
	uint64_t start_ns = skeleton->bss->opened_ns;
	int result = scan_open(&causes->scan, skeleton->links.scan_threads, err);

	causes->members.opened_ns = causes->members.start_ns = start_ns;
	usage_restart(&causes->usage, start_ns);
	causes->deadline_ns = start_ns;
	look_for_sched_ext(causes);
	if (!result && skeleton->rodata->requests_config.is_on)
		result = start_requests(causes, skeleton, err);
	return result ? result : find_members(causes, err);
}

static int drain(struct causes *causes, bool scans, struct error *err)
{
	if (scans)
		return scan_threads(causes, err);
	return take_rings(causes) ? error_no_memory(err) : 0;
}

static int read_usage(struct causes *causes, uint64_t now_ns)
{
	return causes->opts.for_findings ? usage_read(&causes->usage, now_ns) : 0;
}

int causes_drain(struct causes *causes, struct error *err)
{
	uint64_t now_ns = monotonic_ns();
	bool is_due = now_ns >= causes->deadline_ns;
	int result = causes->requests ? requests_drain(causes->requests, is_due, err) : 0;

	if (!result)
		result =
			drain(causes,
			      is_due && scan_is_affordable(&causes->scan, now_ns, SCAN_SHARE), err);
	if (result)
		return result;
	if (is_due) {
		causes->booking.thinning =
			events_end_drain(&causes->events, causes->booking.sampled_work);
		causes->booking.sampled_work = causes->booking.other_work = 0;
		causes->deadline_ns = monotonic_ns() + DRAIN_PERIOD_NS;
	}
	return read_usage(causes, now_ns) ? error_no_memory(err) : 0;
}

/* Folding passes over all threads, so it waits until most of them have ended. */
bool causes_want_folding(const struct causes *causes, unsigned int row_keys)
{
	size_t ended = causes->members.ended;

	return !((causes->opts.thread_keys | row_keys) & KEY_BIT(KEY_TID)) &&
	       ended >= MAX(FEWEST_TO_FOLD, causes->members.interval->threads.count / 2);
}

int causes_fold(struct causes *causes, struct table **table, unsigned int row_keys)
{
	causes->members.ended = 0;
	return interval_fold(causes->members.interval, table, causes->opts.thread_keys | row_keys);
}

int causes_prepare_end(struct causes *causes, bool is_last, struct error *err)
{
	int result = causes->requests ? requests_prepare_end(causes->requests, is_last, err) : 0;

	return result ? result
		      : drain(causes,
			      is_last || scan_is_affordable(&causes->scan, monotonic_ns(),
							    SCAN_SHARE_AT_REPORT),
			      err);
}

int causes_take_interval(struct causes *causes, uint64_t end_ns, struct interval **out,
			 struct error *err)
{
	struct interval *ended = causes->members.interval, *next = interval_new();
	uint64_t lost_waits, lost_records = load_acquire(causes->control->lost_records);

	if (!next || take_rings(causes) || read_usage(causes, end_ns) ||
	    members_settle(&causes->members, end_ns) ||
	    (causes->requests && requests_end_interval(causes->requests, end_ns, next)) ||
	    interval_pass_demands(ended, next, end_ns)) {
		interval_free(next);
		return error_no_memory(err);
	}
	lost_waits = events_lost(&causes->events);
	ended->lost_waits = lost_waits - causes->lost_waits;
	ended->lost_records = lost_records - causes->lost_records;
	ended->blind_spots |= causes->blind_spots;
	if (logs_lack_cpus(&causes->logs)) {
		ended->blind_spots |= BLIND_TO_NEW_CPUS;
		requests_give_up(causes->requests);
	}
	causes->lost_waits = lost_waits;
	causes->lost_records = lost_records;
	causes->members.interval = next;
	causes->members.ended = 0;
	causes->members.start_ns = end_ns;
	usage_restart(&causes->usage, end_ns);
	*out = ended;
	return 0;
}
