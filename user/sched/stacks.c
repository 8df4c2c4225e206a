#include "sched/stacks.h"

#include "cli/command.h"
#include "probe/diagnose_probes.h"
#include "symbols/jit.h"

enum {
	STACKS_KEPT = 1024,
	TRACER_FRAMES = 6,
};

struct stack_key {
	char comm[COMM_SIZE];
	uint32_t pid;
	uint32_t role;
};

struct kept_stack {
	struct stack_key key;
	uint64_t time_ns;
	struct stack_copy stack;
};

struct stack_store {
	struct kernel_symbols *kernel;
	struct user_symbols *user;
	struct hash_map kept;
};

static int load_symbols(struct stack_store *store, struct error *err)
{
	int result = kernel_symbols_load(&store->kernel);
	struct error hidden;

	if (result)
		return error_system(err, result, "read the kernel's symbols from /proc/kallsyms");
	if (diagnose_kernel_addresses(store->kernel, &hidden))
		note("%s", hidden.text);
	result = user_symbols_new(&store->user);
	return result ? diagnose_perf_failure(result, err) : 0;
}

int stack_store_new(struct stack_store **out, struct error *err)
{
	struct stack_store *store = calloc(1, sizeof(*store));
	int result;

	if (!store)
		return error_no_memory(err);
	store->kept = HASH_MAP_OF(struct kept_stack, key);
	result = load_symbols(store, err);
	if (result)
		stack_store_free(store);
	else
		*out = store;
	return result;
}

void stack_store_note_refusals(const struct stack_store *store)
{
	const char *refusal = jit_maps_refusal(user_symbols_jit(store->user));

	if (refusal)
		note("%s", refusal);
}

void stack_store_free(struct stack_store *store)
{
	if (!store)
		return;
	hash_map_release(&store->kept);
	user_symbols_free(store->user);
	kernel_symbols_free(store->kernel);
	free(store);
}

int stack_store_fd(const struct stack_store *store)
{
	return user_symbols_fd(store->user);
}

void stack_store_update(struct stack_store *store)
{
	user_symbols_update(store->user);
}

static struct stack_key key_of_stack(const char *comm, uint32_t pid, enum stack_role role)
{
	struct stack_key key = { .pid = pid, .role = role };

	memcpy(key.comm, comm, strnlen(comm, COMM_SIZE));
	return key;
}

int stack_store_add(struct stack_store *store, const struct stack_record *record)
{
	struct stack_key key = key_of_stack(record->who.comm, record->who.pid, record->role);
	struct kept_stack *kept;

	if (store->kept.count >= STACKS_KEPT)
		hash_map_remove_older(&store->kept, offsetof(struct kept_stack, time_ns));
	kept = hash_map_find_or_add(&store->kept, &key);
	if (!kept)
		return -ENOMEM;
	kept->time_ns = record->time_ns;
	kept->stack = record->stack;
	return 0;
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	for (; name && *prefixes; prefixes++)
		if (!strncmp(name, *prefixes, strlen(*prefixes)))
			return true;
	return false;
}

/* Drops the innermost frames, up to the last of the first `within` that has one of these names. */
static void drop_frames(struct named_stack *stack, const char *const *prefixes, size_t within)
{
	size_t first = 0;

	for (size_t i = 0; i < MIN(stack->depth, within); i++)
		if (stack->frames[i].is_kernel &&
		    starts_with_any(stack->frames[i].function, prefixes))
			first = i + 1;
	stack->depth -= first;
	memmove(stack->frames, stack->frames + first, stack->depth * sizeof(stack->frames[0]));
}

void stack_name(struct stack_store *store, const struct stack_copy *stack, uint32_t pid,
		uint64_t time_ns, struct named_stack *out)
{
	static const char *const ours[] = { "bpf_prog_", "bpf_trace_run", "__bpf_trace_",
					    "__traceiter_", NULL };
	const struct stack_source source = {
		.head = &stack->head,
		.copy = stack->head.user_size ? stack->copy : NULL,
		.pid = pid,
		.time_ns = time_ns,
	};

	stacks_name(store->kernel, store->user, &source, out);
	drop_frames(out, ours, TRACER_FRAMES + 2);
}

/* False if the finding has no such thread. */
static bool key_for(const struct finding *finding, bool of_culprit, struct stack_key *key)
{
	const struct party *who = NULL;
	enum stack_role role = STACK_OF_HOLDER;

	if (finding->kind == FINDING_PAUSE || finding->kind == FINDING_LONG_RUN) {
		who = of_culprit && finding->threads ? &finding->thread : NULL;
	} else if (finding->chain_length && finding->threads) {
		who = of_culprit ? &finding->chain[0].who : &finding->thread;
		role = of_culprit ? STACK_OF_WAKER : STACK_OF_BLOCKED;
	} else if (of_culprit && finding->threads &&
		   (finding->kind == FINDING_CPU_BOUND || finding->kind == FINDING_WORK ||
		    finding->kind == FINDING_UNANSWERED)) {
		who = &finding->thread;
	} else if (of_culprit && kinds[finding->kind].fields & HAS_HOLDERS &&
		   finding->holders.process_count) {
		who = &finding->holders.processes[0];
	}
	if (who)
		*key = key_of_stack(who->comm, who->pid, role);
	return who;
}

bool finding_stack(struct stack_store *store, const struct finding *finding, bool of_culprit,
		   struct named_stack *out)
{
	/* A holder's stack is taken in a timer interrupt, which is not where it was. */
	static const char *const interrupt[] = { "asm_sysvec_", "el0t_64_irq", "el1h_64_irq",
						 NULL };
	const struct kept_stack *kept;
	struct stack_key key;
	bool is_running;

	if (!store || !key_for(finding, of_culprit, &key))
		return false;
	/* A long run is the better sample, but a thread that is often preempted has none. */
	is_running = key.role == STACK_OF_HOLDER;
	key.role = is_running ? STACK_OF_LONG_RUN : key.role;
	kept = hash_map_find(&store->kept, &key);
	key.role = is_running ? STACK_OF_HOLDER : key.role;
	kept = kept ? kept : hash_map_find(&store->kept, &key);
	if (!kept)
		return false;
	stack_name(store, &kept->stack, key.pid, kept->time_ns, out);
	if (is_running)
		drop_frames(out, interrupt, STACK_KERNEL_DEPTH);
	return true;
}
