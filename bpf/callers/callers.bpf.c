/* Counts the calls of a function by their return address, and takes some of their stacks. */
#include "common.bpf.h"

#include "callers_location.bpf.h"
#include "select.bpf.h"
#include "stack.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
	SECOND_NS = 1000000000,
	FIRST_STACKS = 16, /* of a site in a second: taken even when the ring is crowded */
	CROWDED_WEIGHT = 16,
	MOST_DOUBLINGS = 20,
};

bool is_counting;
__u32 stops_processes; /* until their probes are in; see ask_for_probes() */
struct callers_totals totals;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set by user space */
	__type(key, struct code_location);
	__type(value, struct site_counts);
} sites SEC(".maps");

/* The choices of IFUNC resolvers that user space has dealt with. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct code_location);
	__type(value, __u8);
} known_ifunc_targets SEC(".maps");

struct claim {
	__u64 exec_id;
	__u64 breakpoint;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct claim);
} claims SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, CALLERS_RING_SIZE);
} events SEC(".maps");

static __always_inline struct sample take_sample(const struct task_struct *task, __u64 address)
{
	return (struct sample){
		.address = address,
		.time_ns = bpf_ktime_get_ns(),
		.pid = task_pid(task),
	};
}

/* Stacks */

static long note_area_end(struct task_struct *task, struct vm_area_struct___memory *area,
			  __u64 *end)
{
	*end = area->vm_end;
	return 0;
}

/* How many bytes of the user stack are in use, at most. */
static __always_inline __u64 stack_in_use(struct task_struct *task, __u64 sp)
{
	__u64 main_start = memory_of(task)->mm->start_stack;
	__u64 end = ~0ULL;

	if (!sp)
		return 0;
	if (main_start - sp < CALLERS_STACK_MAX)
		end = main_start + sizeof(__u64);
	else
		bpf_find_vma(task, sp, note_area_end, &end, 0);
	return end - (sp & ~(__u64)(STACK_CHUNK - 1));
}

/* The odds halve each time that a site's calls in this second double. */
static __always_inline __u32 stack_weight(struct site_counts *site, __u64 call, __u64 now_ns)
{
	__u64 waiting = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
	__u32 weight = 1;

	if ((__s64)(now_ns - site->second_start_ns) >= SECOND_NS) {
		site->second_start_ns = now_ns;
		site->calls_before_second = call;
	}

	__s64 this_second = call - site->calls_before_second;

	/* The rest of the ring is kept for events that a stopped process waits on. */
	if (waiting > CALLERS_STACKS_RING_SIZE - 2 * CALLERS_RING_SIZE)
		return 0;
	for (int i = 0; i < MOST_DOUBLINGS && this_second >= (__s64)CALLERS_STACKS_PER_S << i; i++)
		weight *= i ? 2 : 4;
	if (waiting > CALLERS_STACKS_RING_SIZE / 2 && this_second >= FIRST_STACKS)
		weight *= CROWDED_WEIGHT;
	return weight;
}

/* The size of a record must be a constant, so there is a copy of this for each of a few. */
static __always_inline bool send_stack(void *kernel_ctx, const struct callers_event *event,
				       const __u32 capacity)
{
	struct stack_event *record = bpf_ringbuf_reserve(&events, sizeof(*record) + capacity, 0);

	if (!record)
		return false;
	record->event = *event;
	record->head.kernel_depth = 0;
	if (kernel_ctx)
		stack_take_kernel(kernel_ctx, &record->head);
	stack_take_user(&record->head, record->copy, capacity);
	/* Waking user space costs the traced thread more than the copy, so it is done seldom. */
	bpf_ringbuf_submit(record, bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >
						   CALLERS_STACKS_RING_SIZE / 16
					   ? BPF_RB_FORCE_WAKEUP
					   : BPF_RB_NO_WAKEUP);
	return true;
}

static __always_inline bool take_stack(void *kernel_ctx, struct task_struct *task,
				       struct callers_event *event, struct site_counts *site,
				       __u64 call)
{
	event->kind = CALLERS_STACK;
	event->weight = stack_weight(site, call, bpf_ktime_get_ns());
	/* By chance, not by turns, which could keep step with a loop in the program. */
	if (!event->weight || bpf_get_prandom_u32() & (event->weight - 1))
		return false;
	event->sample = take_sample(task, event->sample.address);

	__u64 size = stack_in_use(task, PT_REGS_SP((struct pt_regs *)bpf_task_pt_regs(task)));
	bool is_sent;

	if (size <= CALLERS_STACK_MAX / 32)
		is_sent = send_stack(kernel_ctx, event, CALLERS_STACK_MAX / 32);
	else if (size <= CALLERS_STACK_MAX / 8)
		is_sent = send_stack(kernel_ctx, event, CALLERS_STACK_MAX / 8);
	else if (size <= CALLERS_STACK_MAX * 3 / 8)
		is_sent = send_stack(kernel_ctx, event, CALLERS_STACK_MAX * 3 / 8);
	else
		is_sent = send_stack(kernel_ctx, event, CALLERS_STACK_MAX);
	__sync_fetch_and_add(&totals.copying_ns, bpf_ktime_get_ns() - event->sample.time_ns);
	return is_sent;
}

/* Counting */

static __noinline void add_site(const struct task_struct *task, struct callers_event *event)
{
	struct site_counts counts = { .first = take_sample(task, event->sample.address) };

	if (bpf_map_update_elem(&sites, &event->location, &counts, BPF_NOEXIST))
		return;
	/* It is named at once, while its files are still within reach. */
	event->sample = counts.first;
	bpf_ringbuf_output(&events, event, sizeof(*event), BPF_RB_FORCE_WAKEUP);
}

/* `kernel_ctx` is NULL for a user function. */
static __always_inline int count_call(void *kernel_ctx, __u64 return_address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct callers_event event = { .kind = CALLERS_SITE, .sample.address = return_address };
	bool is_selected = select_current() && is_counting;
	bool is_own = task_pid(task) == config.own_pid;

	if (!is_selected && !is_own)
		return 0;
	if (kernel_ctx)
		event.location.offset = return_address;
	else
		find_location(task, return_address - 1, &event.location);
	if (is_own)
		event.location = (struct code_location){ 0 };

	struct site_counts *site = bpf_map_lookup_elem(&sites, &event.location);

	if (unlikely(!site)) {
		add_site(task, &event);
		site = bpf_map_lookup_elem(&sites, &event.location);
	}
	if (unlikely(!site)) {
		__sync_fetch_and_add(&totals.dropped, 1);
		return 0;
	}

	__u64 call = __sync_fetch_and_add(&site->calls, 1);

	if (config.takes_stacks && !is_own && !take_stack(kernel_ctx, task, &event, site, call))
		__sync_fetch_and_add(&site->untaken, 1);
	return 0;
}

/* At a function's first instruction, where it is still exactly as the call left it. */
static __always_inline __u64 return_address(const struct pt_regs *regs, bool in_kernel)
{
#if defined(__TARGET_ARCH_x86)
	__u64 address = 0;

	if (in_kernel)
		bpf_probe_read_kernel(&address, sizeof(address), (void *)PT_REGS_SP(regs));
	else
		bpf_probe_read_user(&address, sizeof(address), (void *)PT_REGS_SP(regs));
	return address;
#else
	return PT_REGS_RET(regs);
#endif
}

SEC("uprobe")
int on_user_call(struct pt_regs *regs)
{
	return count_call(0, return_address(regs, false));
}

SEC("kprobe")
int on_kernel_call(struct pt_regs *regs)
{
	return count_call(regs, return_address(regs, true));
}

struct perf_event {
	struct perf_event *parent;
} __attribute__((preserve_access_index));

/* What the context of a perf_event program really is. */
struct bpf_perf_event_data_kern {
	struct perf_event *event;
} __attribute__((preserve_access_index));

/*
 * A thread that was born while breakpoints were being set may have inherited one and been given
 * another. The first to hit the thread has it to itself.
 */
SEC("perf_event")
int on_breakpoint(void *ctx)
{
	struct perf_event *event = BPF_CORE_READ((struct bpf_perf_event_data_kern *)ctx, event);
	/* Threads swap their inherited copies at a switch, so only the original identifies one. */
	struct perf_event *original = BPF_CORE_READ(event, parent);
	__u64 breakpoint = (__u64)(original ? original : event);
	struct task_struct *task = bpf_get_current_task_btf();
	struct claim *claim =
		bpf_task_storage_get(&claims, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (claim && (!claim->breakpoint || claim->exec_id != memory_of(task)->self_exec_id))
		*claim = (struct claim){ memory_of(task)->self_exec_id, breakpoint };
	if (claim && claim->breakpoint != breakpoint)
		return 0;
	return count_call(0, return_address((struct pt_regs *)bpf_task_pt_regs(task), false));
}

/* Work for user space */

/*
 * A process that is stopped here goes on when its event is consumed: by wakelat, or after its death
 * by its guard. The order makes sure that none is left out. We reserve the event, read
 * `stops_processes` with a full barrier, send the signal, and only then submit. So no SIGCONT
 * overtakes its SIGSTOP; and whoever clears the flag and then finds the ring empty, reserved events
 * included, has seen every process that will ever be stopped.
 */
static __always_inline int ask_for_probes(enum callers_event_kind kind,
					  const struct code_location *location, __u64 address)
{
	struct callers_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);

	if (!event) {
		__sync_fetch_and_add(&totals.lost_events, 1);
		return 0;
	}
	*event = (struct callers_event){
		.kind = kind,
		.location = *location,
		.sample = take_sample(bpf_get_current_task_btf(), address),
	};
	if (__sync_val_compare_and_swap(&stops_processes, 1, 1))
		event->is_stopped = !bpf_send_signal(SIGSTOP);
	bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
	return 0;
}

/* Whether a thread may be selected from now on: it can move to another CPU, or be renamed. */
static __always_inline bool is_of_interest(struct task_struct *task)
{
	bool is_listed =
		select_config.pids.count || select_config.tids.count || select_config.by_descent;

	return select_by_identity(task) && (is_listed || select_by_state(task)) &&
	       task_pid(task) != config.own_pid;
}

SEC("uretprobe")
int on_resolver_return(struct pt_regs *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct code_location location;

	if (!is_of_interest(task))
		return 0;
	find_location(task, PT_REGS_RC(regs), &location);
	if (bpf_map_lookup_elem(&known_ifunc_targets, &location))
		return 0;
	return ask_for_probes(CALLERS_IFUNC, &location, PT_REGS_RC(regs));
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	return is_of_interest(task) ? ask_for_probes(CALLERS_EXEC, &(struct code_location){ 0 }, 0)
				    : 0;
}

/* Writes the pid of each thread of interest. */
SEC("iter/task")
int list_processes(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (!task || !memory_of(task)->mm || !is_of_interest(task))
		return 0;

	__u32 pid = task_pid(task);

	bpf_seq_write(ctx->meta->seq, &pid, sizeof(pid));
	return 0;
}
