/*
 * Runs the instructions that user space compiled for an event. The verifier never sees the
 * bytecode, so what it accepts for one trigger it accepts for all.
 */
#include "hist_context.bpf.h"
#include "hist_glob.bpf.h"
#include "hist_table.bpf.h"
#include "select.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Instructions that no bytecode of this run can hold: the verifier cuts them out of the program. */
const volatile __u64 hist_unused_ops;

struct hist_iterator hist_iterators[HIST_EVENTS];

#define USED(op) (!(hist_unused_ops & 1ULL << (op)))

static __always_inline __u64 narrow(const struct hist_insn *insn, __u64 value)
{
	__u32 spare = (64 - insn->bits) & 63;

	value <<= spare;
	return insn->flags & HIST_SIGNED ? (__u64)((__s64)value >> spare) : value >> spare;
}

static __always_inline bool is_in_user_space(const struct hist_insn *insn, const void *address)
{
	return insn->flags & HIST_USER || (insn->flags & HIST_EITHER && (__s64)address >= 0);
}

/* A read that faults gives zeros. */
static __always_inline void read_number(struct hist_regfile *rf, const struct hist_insn *insn)
{
	const void *address = (void *)(*reg(rf, insn->a) + insn->value);
	__u64 size = insn->size, value = 0;

	barrier_var(size);
	if (size > sizeof(value))
		return;
	if (is_in_user_space(insn, address))
		bpf_probe_read_user(&value, size, address);
	else
		bpf_probe_read_kernel(&value, size, address);
	*reg(rf, insn->to) = narrow(insn, value);
}

static __always_inline void read_record(void *ctx, struct hist_regfile *rf,
					const struct hist_insn *insn)
{
	__u64 size = insn->size;

	barrier_var(size);
	if (size <= HIST_RECORD_WORDS * sizeof(__u64))
		bpf_probe_read_kernel(reg(rf, insn->to), size, ctx);
}

__noinline int hist_copy(struct hist_regfile *rf, __u32 to, __u32 from, __u32 words)
{
	if (!rf)
		return 0;
	for (__u32 i = 0; i < HIST_KEY_WORDS && i < words; i++)
		*reg(rf, to + i) = *reg(rf, from + i);
	return 0;
}

__noinline int hist_zero(struct hist_regfile *rf, __u32 to, __u32 words)
{
	if (!rf)
		return 0;
	for (__u32 i = 0; i < HIST_KEY_WORDS && i < words; i++)
		*reg(rf, to + i) = 0;
	return 0;
}

__noinline int hist_load(struct hist_regfile *rf, __u32 to, __u32 from, __u32 words)
{
	if (!rf)
		return 0;
	for (__u32 i = 0; i < HIST_VALUE_WORDS && i < words; i++)
		*reg(rf, to + i) = arena_read(from + i);
	return 0;
}

static __always_inline bool read_string(struct hist_regfile *rf, const struct hist_insn *insn)
{
	const void *address = (void *)(*reg(rf, insn->a) + insn->value);
	__u64 size = insn->size;

	hist_zero(rf, insn->to, insn->b);
	barrier_var(size);
	if (size > HIST_TEXT_BYTES)
		return false;
	if (is_in_user_space(insn, address))
		return bpf_probe_read_user_str(reg(rf, insn->to), size, address) > 0;
	return bpf_probe_read_kernel_str(reg(rf, insn->to), size, address) > 0;
}

static __always_inline __u64 read_clock(struct hist_regfile *rf, const struct hist_insn *insn)
{
	if (insn->value == HIST_CLOCK_BOOT)
		return bpf_ktime_get_boot_ns();
	if (insn->value == HIST_CLOCK_TAI)
		return bpf_ktime_get_tai_ns();
	if (!rf->now)
		rf->now = bpf_ktime_get_ns();
	return rf->now;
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

/* The iterator comes first, or after perf's own frame. */
static __always_inline void read_stack(void *ctx, __u64 *to)
{
	const struct hist_iterator *iterator =
		&hist_iterators[bpf_get_attach_cookie(ctx) % HIST_EVENTS];

	bpf_get_stack(ctx, to, HIST_STACK_WORDS * sizeof(*to), 0);
	if (to[0] - iterator->address < iterator->size)
		bpf_get_stack(ctx, to, HIST_STACK_WORDS * sizeof(*to), 1);
	else if (to[1] - iterator->address < iterator->size)
		bpf_get_stack(ctx, to + 1, (HIST_STACK_WORDS - 1) * sizeof(*to), 2);
}

static __always_inline void produce(void *ctx, struct hist_regfile *rf,
				    const struct hist_insn *insn)
{
	__u64 *to = reg(rf, insn->to);

	if (insn->op == HIST_OP_TID && USED(HIST_OP_TID))
		*to = current_tid();
	else if (insn->op == HIST_OP_CPU)
		*to = bpf_get_smp_processor_id();
	else if (insn->op == HIST_OP_TIME)
		*to = read_clock(rf, insn);
	else if (insn->op == HIST_OP_COMM)
		bpf_get_current_comm(to, HIST_COMM_WORDS * sizeof(*to));
	else if (insn->op == HIST_OP_FLAGS && USED(HIST_OP_FLAGS))
		*to = common_flags();
	else if (insn->op == HIST_OP_PREEMPT_COUNT && USED(HIST_OP_PREEMPT_COUNT))
		*to = common_preempt_count();
	else if (USED(HIST_OP_STACK))
		read_stack(ctx, to);
}

static __always_inline __u64 calculate(struct hist_regfile *rf, const struct hist_insn *insn)
{
	__u64 a = *reg(rf, insn->a);
	__u64 b = insn->flags & HIST_IMMEDIATE ? insn->value : *reg(rf, insn->b);

	switch (insn->op) {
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

static __always_inline bool compare(struct hist_regfile *rf, const struct hist_insn *insn)
{
	__u64 bias = (__u64)(insn->flags & HIST_SIGNED) << 63;
	__u64 a = *reg(rf, insn->a);

	switch (insn->op) {
	case HIST_OP_EQUAL:
		return narrow(insn, a) == insn->value;
	case HIST_OP_BELOW:
		return (a ^ bias) < (insn->value ^ bias);
	case HIST_OP_ABOVE:
		return (a ^ bias) > (insn->value ^ bias);
	default:
		return a & insn->value;
	}
}

/* The instructions on a row. Returns the instruction to go on with. */
static __always_inline __u32 update(struct hist_regfile *rf, const struct hist_insn *insn)
{
	__u32 at = *reg(rf, insn->b) + insn->value;
	__u64 a = *reg(rf, insn->a), old;
	__u64 *word = arena_word(at);

	if (!word)
		return insn->fail;
	if (insn->op == HIST_OP_SUM) {
		__sync_fetch_and_add(word, a);
	} else if (insn->op == HIST_OP_STORE) {
		hist_store(rf, insn->a, at, insn->size);
	} else if (insn->op == HIST_OP_ASSIGN) {
		hist_store(rf, insn->a, at + 1, insn->size);
		__sync_lock_test_and_set(word, 1);
	} else if (insn->op == HIST_OP_FETCH && USED(HIST_OP_FETCH)) {
		if (!*word || (insn->flags & HIST_ONCE && !__sync_lock_test_and_set(word, 0)))
			return insn->fail;
		hist_load(rf, insn->to, at + 1, insn->size);
	} else if (insn->op == HIST_OP_MAX) {
		old = *(volatile __u64 *)word;
		if (a <= old)
			return insn->fail;
		if (__sync_val_compare_and_swap(word, old, a) != old)
			return rf->pc; /* another CPU raised it meanwhile: once more */
	} else if (insn->op == HIST_OP_DECREMENT && USED(HIST_OP_DECREMENT)) {
		old = *(volatile __u64 *)word;
		if (!old)
			return insn->fail;
		if (__sync_val_compare_and_swap(word, old, old - 1) != old)
			return rf->pc;
	} else if (__sync_lock_test_and_set(word, a) == a) {
		return insn->fail;
	}
	return insn->next;
}

static __always_inline __u32 run_insn(void *ctx, struct hist_regfile *rf,
				      const struct hist_insn *insn)
{
	bool passed = true;

	switch (insn->op) {
	case HIST_OP_CONST:
		*reg(rf, insn->to) = insn->value;
		break;
	case HIST_OP_LOAD:
		if (USED(HIST_OP_LOAD))
			read_number(rf, insn);
		break;
	case HIST_OP_RECORD:
		read_record(ctx, rf, insn);
		break;
	case HIST_OP_NARROW:
		*reg(rf, insn->to) = narrow(insn, *reg(rf, insn->a) >> (insn->value & 63));
		break;
	case HIST_OP_STRING:
		passed = USED(HIST_OP_STRING) && read_string(rf, insn);
		break;
	case HIST_OP_COPY:
		if (USED(HIST_OP_COPY)) {
			hist_copy(rf, insn->to, insn->a, insn->b);
			hist_zero(rf, insn->to + insn->b, insn->size - insn->b);
		}
		break;
	case HIST_OP_TID ... HIST_OP_STACK:
		produce(ctx, rf, insn);
		break;
	case HIST_OP_ADD ... HIST_OP_LOG2:
		*reg(rf, insn->to) = calculate(rf, insn);
		break;
	case HIST_OP_EQUAL ... HIST_OP_BITS:
		passed = compare(rf, insn);
		break;
	case HIST_OP_MATCH:
		passed = USED(HIST_OP_MATCH) && glob_match(ctx, rf, insn);
		break;
	case HIST_OP_FIND ... HIST_OP_HIT:
		passed = row_find(ctx, rf, insn);
		break;
	case HIST_OP_SUM ... HIST_OP_DECREMENT:
		return update(rf, insn);
	}
	return passed ? insn->next : insn->fail;
}

static long run_next(__u32 round, struct hist_run *run)
{
	struct hist_regfile *rf = run->rf;
	const union hist_code_word *code = code_word(rf->pc);

	if (!code)
		return LOOP_DONE;
	rf->pc = run_insn(run->ctx, rf, &code->insn);
	return rf->pc ? LOOP_ON : LOOP_DONE;
}

static __always_inline struct hist_regfile *regfile_at(__u32 index)
{
	return array_lookup(&hist_regfiles, index);
}

static __always_inline bool regfile_take(struct hist_regfile *rf)
{
	return rf && !__sync_lock_test_and_set(&rf->busy, 1);
}

/* A program on a uprobe can be preempted or interrupted while it holds its CPU's register file. */
__noinline int hist_take_spare(void)
{
	for (__u32 i = 0; i < HIST_SPARE_REGFILES; i++)
		if (regfile_take(regfile_at(i)))
			return i;
	arena_add(HIST_ARENA_MISSED, 1);
	return -1;
}

static __always_inline void run_bytecode(void *ctx)
{
	struct hist_run run = { .ctx = ctx };
	const union hist_code_word *entry;
	__u32 bytecode;

	if (!select_current())
		return;
	run.rf = regfile_at(HIST_SPARE_REGFILES + bpf_get_smp_processor_id());
	if (!regfile_take(run.rf))
		run.rf = regfile_at(hist_take_spare());
	if (!run.rf)
		return;
	/* Read while busy: that is how user space knows when an old bytecode is out of use. */
	bytecode = arena_read(HIST_ARENA_ENTRY);
	entry = code_word(bytecode + bpf_get_attach_cookie(ctx) % HIST_COOKIE_EXEC);
	if (bytecode && entry && entry->insn.next) {
		run.rf->pc = entry->insn.next;
		run.rf->now = 0;
		run.rf->reg[HIST_REG_CONTEXT] = (__u64)ctx;
		bpf_loop(LOOP_LONGEST, run_next, &run, 0);
	}
	store_release(run.rf->busy, 0);
}

/* These two return 1, which leaves the event to a perf that runs beside us. */
SEC("tracepoint")
int hist_event(void *ctx)
{
	/* If perf had the event open before us, this runs before select_on_exec. */
	if (select_config.by_descent && bpf_get_attach_cookie(ctx) & HIST_COOKIE_EXEC)
		select_at_exec(bpf_get_current_task_btf());
	run_bytecode(ctx);
	return 1;
}

SEC("kprobe")
int hist_probe(void *ctx)
{
	run_bytecode(ctx);
	return 1;
}

/* The uprobe is ours alone, so perf is spared a sample. */
SEC("uprobe")
int hist_uprobe(void *ctx)
{
	run_bytecode(ctx);
	return 0;
}
