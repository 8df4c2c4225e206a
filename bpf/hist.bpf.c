/*
 * Runs the steps that the loader planned for an event. The verifier never sees the plan, so what
 * it accepts for one trigger it accepts for all.
 */
#include "hist_glob.bpf.h"
#include "hist_table.bpf.h"
#include "select.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Steps that no plan of this run can hold: the verifier cuts them out of the program. */
const volatile __u64 hist_unused_ops;

#define USED(op) (!(hist_unused_ops & 1ULL << (op)))

static __always_inline __u64 narrow(const struct hist_step *step, __u64 value)
{
	__u32 spare = (64 - step->bits) & 63;

	value <<= spare;
	return step->flags & HIST_SIGNED ? (__u64)((__s64)value >> spare) : value >> spare;
}

static __always_inline bool is_in_user_space(const struct hist_step *step, const void *address)
{
	return step->flags & HIST_USER || (step->flags & HIST_EITHER && (__s64)address >= 0);
}

/* A read that faults gives zeros. */
static __always_inline void read_number(struct hist_workspace *ws, const struct hist_step *step)
{
	const void *address = (void *)(*slot(ws, step->a) + step->value);
	__u64 size = step->size, value = 0;

	barrier_var(size);
	if (size > sizeof(value))
		return;
	if (is_in_user_space(step, address))
		bpf_probe_read_user(&value, size, address);
	else
		bpf_probe_read_kernel(&value, size, address);
	*slot(ws, step->to) = narrow(step, value);
}

static __always_inline void read_record(void *ctx, struct hist_workspace *ws,
					const struct hist_step *step)
{
	__u64 size = step->size;

	barrier_var(size);
	if (size <= HIST_RECORD_WORDS * sizeof(__u64))
		bpf_probe_read_kernel(slot(ws, step->to), size, ctx);
}

__noinline int hist_copy(struct hist_workspace *ws, __u32 to, __u32 from, __u32 words)
{
	if (!ws)
		return 0;
	for (__u32 i = 0; i < HIST_KEY_WORDS && i < words; i++)
		*slot(ws, to + i) = *slot(ws, from + i);
	return 0;
}

__noinline int hist_zero(struct hist_workspace *ws, __u32 to, __u32 words)
{
	if (!ws)
		return 0;
	for (__u32 i = 0; i < HIST_KEY_WORDS && i < words; i++)
		*slot(ws, to + i) = 0;
	return 0;
}

__noinline int hist_load(struct hist_workspace *ws, __u32 to, __u32 from, __u32 words)
{
	if (!ws)
		return 0;
	for (__u32 i = 0; i < HIST_VALUE_WORDS && i < words; i++)
		*slot(ws, to + i) = arena_read(from + i);
	return 0;
}

static __always_inline bool read_string(struct hist_workspace *ws, const struct hist_step *step)
{
	const void *address = (void *)(*slot(ws, step->a) + step->value);
	__u64 size = step->size;

	hist_zero(ws, step->to, step->b);
	barrier_var(size);
	if (size > HIST_TEXT_BYTES)
		return false;
	if (is_in_user_space(step, address))
		return bpf_probe_read_user_str(slot(ws, step->to), size, address) > 0;
	return bpf_probe_read_kernel_str(slot(ws, step->to), size, address) > 0;
}

static __always_inline __u64 read_clock(struct hist_workspace *ws, const struct hist_step *step)
{
	if (step->value == HIST_CLOCK_BOOT)
		return bpf_ktime_get_boot_ns();
	if (step->value == HIST_CLOCK_TAI)
		return bpf_ktime_get_tai_ns();
	if (!ws->now)
		ws->now = bpf_ktime_get_ns();
	return ws->now;
}

static __always_inline __u64 log2_up(__u64 value)
{
	if (value <= 1)
		return 0;
	value--;
	for (int shift = 1; shift < 64; shift *= 2)
		value |= value >> shift;
	return count_ones(value);
}

static __always_inline __u32 current_tid(void)
{
	return select_config.pid_namespace ? task_tid(bpf_get_current_task_btf())
					   : (__u32)bpf_get_current_pid_tgid();
}

static __always_inline void produce(void *ctx, struct hist_workspace *ws,
				    const struct hist_step *step)
{
	__u64 *to = slot(ws, step->to);

	if (step->op == HIST_OP_TID && USED(HIST_OP_TID))
		*to = current_tid();
	else if (step->op == HIST_OP_CPU)
		*to = bpf_get_smp_processor_id();
	else if (step->op == HIST_OP_TIME)
		*to = read_clock(ws, step);
	else if (step->op == HIST_OP_COMM)
		bpf_get_current_comm(to, HIST_COMM_WORDS * sizeof(*to));
	else if (USED(HIST_OP_STACK))
		bpf_get_stack(ctx, to, HIST_STACK_WORDS * sizeof(*to), 0);
}

static __always_inline __u64 calculate(struct hist_workspace *ws, const struct hist_step *step)
{
	__u64 a = *slot(ws, step->a);
	__u64 b = step->flags & HIST_IMMEDIATE ? step->value : *slot(ws, step->b);

	switch (step->op) {
	case HIST_OP_ADD:
		return a + b;
	case HIST_OP_SUB:
		return a - b;
	case HIST_OP_MUL:
		return a * b;
	case HIST_OP_DIV:
		return b ? a / b : ~0ULL;
	default:
		return log2_up(a);
	}
}

static __always_inline bool compare(struct hist_workspace *ws, const struct hist_step *step)
{
	__u64 bias = (__u64)(step->flags & HIST_SIGNED) << 63;
	__u64 a = *slot(ws, step->a);

	switch (step->op) {
	case HIST_OP_EQUAL:
		return narrow(step, a) == step->value;
	case HIST_OP_BELOW:
		return (a ^ bias) < (step->value ^ bias);
	case HIST_OP_ABOVE:
		return (a ^ bias) > (step->value ^ bias);
	default:
		return a & step->value;
	}
}

/* The steps on a row. Returns the step to go on with. */
static __always_inline __u32 update(struct hist_workspace *ws, const struct hist_step *step)
{
	__u32 at = *slot(ws, step->b) + step->value;
	__u64 a = *slot(ws, step->a), old;
	__u64 *word = arena_word(at);

	if (!word)
		return step->fail;
	if (step->op == HIST_OP_SUM) {
		__sync_fetch_and_add(word, a);
	} else if (step->op == HIST_OP_STORE) {
		hist_store(ws, step->a, at, step->size);
	} else if (step->op == HIST_OP_ASSIGN) {
		hist_store(ws, step->a, at + 1, step->size);
		__sync_lock_test_and_set(word, 1);
	} else if (step->op == HIST_OP_FETCH && USED(HIST_OP_FETCH)) {
		if (!*word || (step->flags & HIST_ONCE && !__sync_lock_test_and_set(word, 0)))
			return step->fail;
		hist_load(ws, step->to, at + 1, step->size);
	} else if (step->op == HIST_OP_MAX) {
		old = *(volatile __u64 *)word;
		if (a <= old)
			return step->fail;
		if (__sync_val_compare_and_swap(word, old, a) != old)
			return ws->step; /* another CPU raised it meanwhile: once more */
	} else if (__sync_lock_test_and_set(word, a) == a) {
		return step->fail;
	}
	return step->next;
}

static __always_inline __u32 run_step(void *ctx, struct hist_workspace *ws,
				      const struct hist_step *step)
{
	bool passed = true;

	switch (step->op) {
	case HIST_OP_CONST:
		*slot(ws, step->to) = step->value;
		break;
	case HIST_OP_LOAD:
		if (USED(HIST_OP_LOAD))
			read_number(ws, step);
		break;
	case HIST_OP_RECORD:
		read_record(ctx, ws, step);
		break;
	case HIST_OP_NARROW:
		*slot(ws, step->to) = narrow(step, *slot(ws, step->a) >> (step->value & 63));
		break;
	case HIST_OP_STRING:
		passed = USED(HIST_OP_STRING) && read_string(ws, step);
		break;
	case HIST_OP_COPY:
		if (USED(HIST_OP_COPY)) {
			hist_copy(ws, step->to, step->a, step->b);
			hist_zero(ws, step->to + step->b, step->size - step->b);
		}
		break;
	case HIST_OP_TID ... HIST_OP_STACK:
		produce(ctx, ws, step);
		break;
	case HIST_OP_ADD ... HIST_OP_LOG2:
		*slot(ws, step->to) = calculate(ws, step);
		break;
	case HIST_OP_EQUAL ... HIST_OP_BITS:
		passed = compare(ws, step);
		break;
	case HIST_OP_MATCH:
		passed = USED(HIST_OP_MATCH) && glob_match(ctx, ws, step);
		break;
	case HIST_OP_FIND ... HIST_OP_HIT:
		passed = row_find(ctx, ws, step);
		break;
	case HIST_OP_SUM ... HIST_OP_CHANGE:
		return update(ws, step);
	}
	return passed ? step->next : step->fail;
}

static long run_next(__u32 round, struct hist_run *run)
{
	struct hist_workspace *ws = run->ws;
	const union hist_cell *cell = plan_cell(ws->step);

	if (!cell)
		return LOOP_DONE;
	ws->step = run_step(run->ctx, ws, &cell->step);
	return ws->step ? LOOP_ON : LOOP_DONE;
}

static __always_inline struct hist_workspace *workspace_at(__u32 index)
{
	return array_lookup(&hist_workspaces, index);
}

static __always_inline bool workspace_take(struct hist_workspace *ws)
{
	return ws && !__sync_lock_test_and_set(&ws->busy, 1);
}

/* A program on a uprobe can be preempted or interrupted while it holds its CPU's workspace. */
__noinline int hist_take_spare(void)
{
	for (__u32 i = 0; i < HIST_SPARE_WORKSPACES; i++)
		if (workspace_take(workspace_at(i)))
			return i;
	arena_add(HIST_ARENA_MISSED, 1);
	return -1;
}

static __always_inline void run_plan(void *ctx)
{
	struct hist_run run = { .ctx = ctx };
	const union hist_cell *entry;
	__u32 plan;

	if (!select_current())
		return;
	run.ws = workspace_at(HIST_SPARE_WORKSPACES + bpf_get_smp_processor_id());
	if (!workspace_take(run.ws))
		run.ws = workspace_at(hist_take_spare());
	if (!run.ws)
		return;
	/* Read while busy: that is how the loader knows when an old plan is out of use. */
	plan = arena_read(HIST_ARENA_PLAN);
	entry = plan_cell(plan + bpf_get_attach_cookie(ctx) % HIST_COOKIE_EXEC);
	if (plan && entry && entry->step.next) {
		run.ws->step = entry->step.next;
		run.ws->now = 0;
		run.ws->slot[HIST_SLOT_CONTEXT] = (__u64)ctx;
		bpf_loop(LOOP_LONGEST, run_next, &run, 0);
	}
	store_release(run.ws->busy, 0);
}

/* Both return 1, which leaves the event to a perf that runs beside us. */
SEC("tracepoint")
int hist_event(void *ctx)
{
	/* If perf had the event open before us, this runs before select_on_exec. */
	if (select_config.by_descent && bpf_get_attach_cookie(ctx) & HIST_COOKIE_EXEC)
		select_at_exec(bpf_get_current_task_btf());
	run_plan(ctx);
	return 1;
}

SEC("kprobe")
int hist_probe(void *ctx)
{
	run_plan(ctx);
	return 1;
}
