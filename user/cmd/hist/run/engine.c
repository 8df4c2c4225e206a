#include "cmd/hist/run/engine.h"

#include <bpf/btf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "probe/mapped.h"
#include "probe/misses.h"
#include "probe/probes.h"
#include "probe/skeleton.h"
#include "sys/kernel_btf.h"
#include "hist_abi.h"
#include "cmd/hist/run/attach.h"
#include "cmd/hist/language/bytecode.h"

#include "hist.skel.h"

/* The bytecode map has room for two: one runs while the next is written. Word 0 stays unused. */
enum {
	BYTECODE_MAP_WORDS = 1 + 2 * BYTECODE_MAX_WORDS
};

/* A table and a word of state for each hist trigger, and a word for each enable trigger. */
enum {
	MOST_REGIONS = 2 * SET_MAX_TRIGGERS + SET_MAX_ENABLES
};

/* The instructions that read kernel structures. */
#define CONTEXT_OPS (1ULL << HIST_OP_FLAGS | 1ULL << HIST_OP_PREEMPT_COUNT)

struct region {
	uint64_t base, end;
};

struct engine {
	struct hist_bpf *skel;
	struct mapped_array bytecode, arena, regfiles;
	uint64_t arena_words;
	unsigned int regfile_count;
	struct uprobes *uprobes;
	struct kernel_symbols *symbols;
	bool is_attached[SET_MAX_EVENTS];
	int empty_btf;
	int links[SET_MAX_EVENTS];
	struct region taken[2 * MOST_REGIONS]; /* by the running bytecode, then by the next */
	unsigned int taken_count;
	uint64_t missed_by_detached;
	bool stopped;
};

static struct bpf_program *program_for(const struct hist_bpf *skel, const struct event *event)
{
	switch (event->kind) {
	case EVENT_TRACEPOINT:
		return skel->progs.hist_event;
	case EVENT_UPROBE:
		return skel->progs.hist_uprobe;
	case EVENT_SYNTHETIC:
		return NULL;
	default:
		return skel->progs.hist_probe;
	}
}

/* Each program takes the verifier's time, so only those that can be needed are loaded. */
static void leave_out_unused(struct hist_bpf *skel, const struct trigger_set *set)
{
	bpf_program__set_autoload(skel->progs.hist_event, false);
	bpf_program__set_autoload(skel->progs.hist_probe, false);
	bpf_program__set_autoload(skel->progs.hist_uprobe, false);
	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++) {
		if (set->events[i] && program_for(skel, set->events[i]))
			bpf_program__set_autoload(program_for(skel, set->events[i]), true);
	}
	skel->rodata->hist_unused_ops = ~set->ops_ever;
}

/*
 * Only the selector and CONTEXT_OPS read kernel structures. Without them, an empty BTF spares
 * libbpf the kernel's, which is half of our start. What libbpf cannot relocate then is dead code.
 * Returns a file, or -1.
 */
static int open_empty_btf(void)
{
	struct btf *btf = btf__new_empty();
	int fd = memfd_create("btf", MFD_CLOEXEC);
	uint32_t size = 0;
	const void *data = btf ? btf__raw_data(btf, &size) : NULL;

	if (fd >= 0 && (!data || write(fd, data, size) != (ssize_t)size)) {
		close(fd);
		fd = -1;
	}
	btf__free(btf);
	return fd;
}

static struct hist_bpf *open_skeleton(struct engine *engine, const struct engine_opts *opts)
{
	char path[32];
	LIBBPF_OPTS(bpf_object_open_opts, open_opts, .btf_custom_path = path);
	bool reads_context = !opts->dry_run || opts->dry_run->ops_ever & CONTEXT_OPS;

	engine->empty_btf =
		reads_context || selector_is_narrow(opts->selector) ? -1 : open_empty_btf();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", engine->empty_btf);
	return hist_bpf__open_opts(access(path, R_OK) ? NULL : &open_opts);
}

static int load(struct engine *engine, const struct engine_opts *opts, struct error *err)
{
	int cpus = libbpf_num_possible_cpus(), result = probes_begin(err);
	struct hist_bpf *skel;

	if (result)
		return result;
	if (cpus < 0)
		return error_system(err, cpus, "count the CPUs");
	skel = engine->skel = open_skeleton(engine, opts);
	if (!skel)
		return probes_open_failed(err);
	engine->regfile_count = HIST_SPARE_REGFILES + cpus;
	selector_install(opts->selector, skel->obj, &skel->rodata->select_config);
	if (opts->dry_run)
		leave_out_unused(skel, opts->dry_run);
	if (bpf_program__autoload(skel->progs.hist_uprobe))
		uprobe_prepare(skel->progs.hist_uprobe);
	bpf_map__set_max_entries(skel->maps.hist_bytecode, BYTECODE_MAP_WORDS);
	bpf_map__set_max_entries(skel->maps.hist_arena, engine->arena_words);
	bpf_map__set_max_entries(skel->maps.hist_regfiles, engine->regfile_count);
	result = probes_start(skel->skeleton, err);
	if (!result)
		result = mapped_array_open(&engine->bytecode, skel->maps.hist_bytecode, err);
	if (!result)
		result = mapped_array_open(&engine->arena, skel->maps.hist_arena, err);
	return result ? result
		      : mapped_array_open(&engine->regfiles, skel->maps.hist_regfiles, err);
}

/* With -p, no other process needs them. */
static int open_uprobes(struct engine *engine, const struct id_list *listed, struct error *err)
{
	struct pids only = { 0 };
	int result = pids_add(&only, listed->ids, listed->count)
			     ? error_no_memory(err)
			     : uprobes_new(&only, &engine->uprobes, err);

	free(only.items);
	return result;
}

int engine_new(const struct engine_opts *opts, struct engine **out, struct error *err)
{
	struct engine *engine = calloc(1, sizeof(*engine));
	int result;

	if (!engine)
		return error_no_memory(err);
	memset(engine->links, -1, sizeof(engine->links));
	engine->empty_btf = -1;
	engine->arena_words = HIST_LINE_WORDS + opts->table_words;
	result = load(engine, opts, err);
	if (!result && bpf_program__autoload(engine->skel->progs.hist_uprobe))
		result = open_uprobes(engine, &selector_selection(opts->selector)->pids, err);
	if (result)
		engine_free(engine);
	else
		*out = engine;
	return result;
}

static void detach(struct engine *engine, unsigned int index)
{
	engine->missed_by_detached += kprobe_misses(engine->links[index]);
	close_if_open(engine->links[index]);
	engine->links[index] = -1;
	if (engine->uprobes)
		uprobes_detach(engine->uprobes, index);
	engine->is_attached[index] = false;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++)
		detach(engine, i);
	uprobes_free(engine->uprobes);
	kernel_symbols_free(engine->symbols);
	mapped_array_release(&engine->regfiles);
	mapped_array_release(&engine->arena);
	mapped_array_release(&engine->bytecode);
	hist_bpf__destroy(engine->skel);
	close_if_open(engine->empty_btf);
	free(engine);
}

static uint64_t *arena_at(const struct engine *engine, uint64_t word)
{
	return (uint64_t *)engine->arena.items + word;
}

/* The lowest place that neither the running bytecode nor the next uses. */
static int place(struct engine *engine, uint64_t words, uint32_t *out, struct error *err)
{
	uint64_t base = HIST_LINE_WORDS;

	for (unsigned int i = 0; i < engine->taken_count;) {
		const struct region *taken = &engine->taken[i++];

		if (base < taken->end && taken->base < base + words) {
			base = taken->end;
			i = 0;
		}
	}
	if (base + words > engine->arena_words || engine->taken_count == ARRAY_SIZE(engine->taken))
		return error_input(err,
				   "no room for another table in the %llu MiB set aside; lower its "
				   "size=, remove another, or give the recipe as a file",
				   (unsigned long long)engine->arena_words * sizeof(uint64_t) >>
					   20);
	memset(arena_at(engine, base), 0, words * sizeof(uint64_t));
	*out = base;
	engine->taken[engine->taken_count++] = (struct region){ base, base + words };
	return 0;
}

static int place_trigger(struct engine *engine, struct trigger *trigger, struct error *err)
{
	struct hist_table_ref *table = &trigger->table->ref;
	int result = table->base ? 0 : place(engine, table_words(table), &table->base, err);

	if (result || !trigger->is_switched)
		return result;
	if (!trigger->active_word) {
		trigger->is_pause_pending = true;
		result = place(engine, HIST_LINE_WORDS, &trigger->active_word, err);
	}
	if (!result && trigger->is_pause_pending) {
		store_seq_cst(*arena_at(engine, trigger->active_word), !trigger->paused);
		trigger->is_pause_pending = false;
	}
	return result;
}

static int place_all(struct engine *engine, struct trigger_set *set, struct error *err)
{
	int result = 0;

	for (unsigned int i = 0; !result && i < set->trigger_count; i++)
		result = place_trigger(engine, set->triggers[i], err);
	for (unsigned int i = 0; !result && i < set->enable_count; i++) {
		struct enable_trigger *trigger = set->enables[i];

		if (trigger->count_word || trigger->count == ENABLE_UNLIMITED)
			continue;
		result = place(engine, HIST_LINE_WORDS, &trigger->count_word, err);
		if (!result)
			*arena_at(engine, trigger->count_word) = trigger->count;
	}
	return result;
}

static void mark_taken(struct engine *engine, uint64_t base, uint64_t words)
{
	if (base)
		engine->taken[engine->taken_count++] = (struct region){ base, base + words };
}

/* Frees the places that only the former bytecode used. */
static void keep_places_of(struct engine *engine, const struct trigger_set *set)
{
	engine->taken_count = 0;
	for (unsigned int i = 0; i < set->trigger_count; i++) {
		const struct hist_table_ref *table = &set->triggers[i]->table->ref;

		mark_taken(engine, table->base, table_words(table));
		mark_taken(engine, set->triggers[i]->active_word, HIST_LINE_WORDS);
	}
	for (unsigned int i = 0; i < set->enable_count; i++)
		mark_taken(engine, set->enables[i]->count_word, HIST_LINE_WORDS);
}

/* It takes a reading of the kernel's BTF, so it waits until some bytecode needs it. */
static int find_preempt_count(struct engine *engine, const struct trigger_set *set,
			      struct error *err)
{
	struct preempt_count_layout *layout = &engine->skel->bss->hist_preempt_layout;

	if (!(set->ops_ever & CONTEXT_OPS) || layout->interrupt_bits)
		return 0;

	struct preempt_count_layout found = kernel_hooks().preempt_count;

#if defined(__x86_64__)
	if (!found.offset)
		return error_fail(
			err, -EOPNOTSUPP,
			"this kernel's BTF does not lead to the preemption count; leave out "
			"common_flags and common_preempt_count");
#else
	(void)err;
#endif
	*layout = found;
	return 0;
}

static struct hist_iterator iterator_of(const struct kernel_symbols *symbols,
					const struct event *event)
{
	const char *tracepoint = strcmp(event->system, "syscalls")	? event->name
				 : strncmp(event->name, "sys_exit_", 9) ? "sys_enter"
									: "sys_exit";
	char name[sizeof("__traceiter_") + EVENT_NAME_SIZE];
	struct kernel_symbol symbol;
	uint64_t address;

	snprintf(name, sizeof(name), "__traceiter_%s", tracepoint);
	address = kernel_symbols_address(symbols, name);
	if (!kernel_symbols_find(symbols, address, &symbol))
		return (struct hist_iterator){ 0 };
	return (struct hist_iterator){ address, symbol.size };
}

const struct kernel_symbols *engine_symbols(struct engine *engine)
{
	return engine->symbols || !kernel_symbols_load(&engine->symbols) ? engine->symbols : NULL;
}

/* Without the kernel's symbols a stack is printed as addresses, the iterator's among them. */
static void find_iterators(struct engine *engine, const struct trigger_set *set)
{
	if (!(set->ops_ever & 1ULL << HIST_OP_STACK) || !engine_symbols(engine))
		return;
	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++)
		if (set->events[i] && set->events[i]->kind == EVENT_TRACEPOINT)
			engine->skel->bss->hist_iterators[i] =
				iterator_of(engine->symbols, set->events[i]);
}

static uint64_t cookie_of(const struct event *event, unsigned int index)
{
	return strcmp(event->label, "sched/sched_process_exec") ? index : index | HIST_COOKIE_EXEC;
}

static int attach(struct engine *engine, const struct event *event, unsigned int index,
		  struct error *err)
{
	const struct bpf_program *program = program_for(engine->skel, event);

	if (!program)
		return 0;
	if (event->kind == EVENT_UPROBE)
		return attach_function(event, engine->uprobes, program, index, err);
	engine->links[index] =
		attach_event(event, bpf_program__fd(program), cookie_of(event, index), err);
	return MIN(engine->links[index], 0);
}

static int attach_missing(struct engine *engine, const struct trigger_set *set, struct error *err)
{
	for (unsigned int i = 0; i < SET_MAX_EVENTS && !engine->stopped; i++) {
		if (engine->is_attached[i] || !set_has_trigger_on(set, set->events[i]))
			continue;

		int result = attach(engine, set->events[i], i, err);

		if (result)
			return result;
		engine->is_attached[i] = true;
	}
	return 0;
}

/*
 * The program takes a register file with an atomic exchange on `busy`, and only then reads where
 * the bytecode starts. We store that word first and read `busy` after. So a run that we do not see
 * as busy will see the new bytecode, and once each register file has been seen free, none uses the
 * former.
 */
static void switch_bytecode(struct engine *engine, uint64_t origin)
{
	const struct hist_regfile *regfiles = engine->regfiles.items;

	store_seq_cst(*arena_at(engine, HIST_ARENA_ENTRY), origin);
	for (unsigned int i = 0; i < engine->regfile_count; i++)
		while (load_acquire(regfiles[i].busy))
			usleep(1); /* not a spin: we may have preempted the one that we wait for */
}

int engine_apply(struct engine *engine, struct trigger_set *set, struct error *err)
{
	unsigned int origin = *arena_at(engine, HIST_ARENA_ENTRY) == 1 ? 1 + BYTECODE_MAX_WORDS : 1;
	int result = find_preempt_count(engine, set, err);

	find_iterators(engine, set);
	if (!result)
		result = place_all(engine, set, err);
	if (!result)
		result = attach_missing(engine, set, err);
	if (!result)
		result = bytecode_compile(
			set, origin, (union hist_code_word *)engine->bytecode.items + origin, err);
	if (result < 0)
		return result;
	if (!engine->stopped)
		switch_bytecode(engine, origin);
	keep_places_of(engine, set);
	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++)
		if (!set_has_trigger_on(set, set->events[i]))
			detach(engine, i);
	return 0;
}

int engine_fd(const struct engine *engine)
{
	return engine->uprobes ? uprobes_fd(engine->uprobes) : -1;
}

int engine_poll(struct engine *engine, struct error *err)
{
	return engine->uprobes ? uprobes_poll(engine->uprobes, err) : 0;
}

void engine_stop(struct engine *engine)
{
	engine->stopped = true;
	switch_bytecode(engine, 0);
}

const uint64_t *engine_table(const struct engine *engine, const struct hist_table *table)
{
	return arena_at(engine, table->ref.base);
}

bool engine_is_paused(const struct engine *engine, const struct trigger *trigger)
{
	return trigger->active_word ? !load_acquire(*arena_at(engine, trigger->active_word))
				    : trigger->paused;
}

uint64_t engine_missed(const struct engine *engine)
{
	uint64_t missed =
		engine->missed_by_detached + load_acquire(*arena_at(engine, HIST_ARENA_MISSED));

	for (unsigned int i = 0; i < SET_MAX_EVENTS; i++)
		missed += kprobe_misses(engine->links[i]);
	return missed + program_misses(engine->skel->progs.hist_event) +
	       program_misses(engine->skel->progs.hist_probe) +
	       program_misses(engine->skel->progs.hist_uprobe);
}
