#include "cmd/callers/sites.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "symbols/frames.h"
#include "base/hash_map.h"

struct site {
	struct code_location key;
	char *name;
	uint64_t calls; /* as last read */
	uint64_t untaken;
	uint64_t overflow; /* stacks that were taken, but found no room */
	struct tally_site stacks;
};

struct sites {
	struct sites_opts opts;
	struct hash_map by_location;
	struct tally tally;
	VECTOR(char) backtrace;
	struct named_stack stack;
};

struct sites *sites_new(const struct sites_opts *opts)
{
	struct sites *sites = calloc(1, sizeof(*sites));

	if (sites) {
		sites->opts = *opts;
		sites->by_location = HASH_MAP_OF(struct site, key);
	}
	return sites;
}

void sites_free(struct sites *sites)
{
	if (!sites)
		return;
	foreach_in_map (struct site, site, &sites->by_location) {
		free(site->name);
		free(site->stacks.stacks.items);
	}
	hash_map_release(&sites->by_location);
	tally_release(&sites->tally);
	free(sites->backtrace.items);
	free(sites);
}

static const char *text_of(const struct sites *sites, const struct named_frame *frame,
			   char text[FRAME_TEXT_SIZE])
{
	return sites->opts.view == VIEW_FOLDED ? frame_function_text(frame, text)
					       : frame_text(frame, text);
}

static struct site *get_site(struct sites *sites, const struct code_location *location,
			     const struct sample *sample)
{
	struct site *site = hash_map_find_or_add(&sites->by_location, location);
	char text[FRAME_TEXT_SIZE];

	if (!site || site->name)
		return site;

	struct named_frame frame =
		sites->opts.kernel ? stacks_name_kernel(sites->opts.kernel, sample->address, true)
				   : stacks_name_user(sites->opts.symbols, sample->pid,
						      sample->time_ns, sample->address, true);

	site->name = strdup(text_of(sites, &frame, text));
	return site->name ? site : NULL;
}

static bool is_own(const struct code_location *location)
{
	return !location->object && !location->offset;
}

int sites_add(struct sites *sites, const struct callers_event *event)
{
	return is_own(&event->location) || get_site(sites, &event->location, &event->sample)
		       ? 0
		       : -ENOMEM;
}

static bool append_frame(struct sites *sites, const char *text)
{
	size_t size = strlen(text) + 1;

	if (!vector_reserve(&sites->backtrace, size))
		return false;
	memcpy(sites->backtrace.items + sites->backtrace.count, text, size);
	sites->backtrace.count += size;
	return true;
}

static struct backtrace current_backtrace(const struct sites *sites)
{
	return (struct backtrace){ .frames = sites->backtrace.items,
				   .size = sites->backtrace.count };
}

/* The probe may lie a few bytes into the function, and an IFUNC's choice has a name of its own. */
static void rename_innermost(const struct sites *sites, struct named_stack *stack)
{
	if (!stack->depth)
		return;
	stack->frames[0].offset = 0;
	if (sites->opts.is_indirect || !stack->frames[0].function)
		stack->frames[0].function = sites->opts.function;
}

int sites_add_stack(struct sites *sites, const struct stack_event *record)
{
	const struct callers_event *event = &record->event;
	const struct stack_source source = {
		.head = &record->head,
		.copy = record->copy,
		.pid = event->sample.pid,
		.time_ns = event->sample.time_ns,
		.at_entry = !sites->opts.kernel,
	};
	struct site *site = get_site(sites, &event->location, &event->sample);
	struct named_stack *stack = &sites->stack;
	char text[FRAME_TEXT_SIZE];
	bool fits = site;

	stacks_name(sites->opts.kernel, sites->opts.symbols, &source, stack);
	rename_innermost(sites, stack);
	sites->backtrace.count = 0;
	for (size_t i = 0; fits && i < stack->depth; i++)
		fits = append_frame(sites, text_of(sites, &stack->frames[i], text));
	if (!fits || ((stack->is_cut || !stack->depth) && !append_frame(sites, FRAME_CUT)))
		return -ENOMEM;

	int result = tally_add_stack(&sites->tally, &site->stacks, current_backtrace(sites),
				     event->weight);

	site->overflow += result == -ENOSPC;
	return result == -ENOSPC ? 0 : result;
}

static int close_site(struct sites *sites, struct site *site, const struct site_counts *counts,
		      struct site_sums *sums)
{
	bool has_stacks = sites->opts.view != VIEW_SITES;
	uint64_t calls = counts->calls - site->calls;
	uint64_t untaken = has_stacks ? counts->untaken - site->untaken + site->overflow : calls;

	site->calls = counts->calls;
	site->untaken = counts->untaken;
	site->overflow = 0;
	sums->untaken += untaken;
	sites->backtrace.count = 0;
	if ((has_stacks && !append_frame(sites, sites->opts.function)) ||
	    !append_frame(sites, site->name) || (has_stacks && !append_frame(sites, FRAME_CUT)))
		return -ENOMEM;
	return tally_close_site(&sites->tally, &site->stacks, untaken, current_backtrace(sites));
}

/* Sites are never removed from the map, so a walk meets each of them once. */
int sites_end_interval(struct sites *sites, int counts_map, struct site_sums *out)
{
	const struct code_location *previous = NULL;
	struct code_location location;
	int result;

	*out = (struct site_sums){ 0 };
	for (; !(result = bpf_map_get_next_key(counts_map, previous, &location));
	     previous = &location) {
		struct site_counts counts;

		if (is_own(&location))
			continue;
		if (bpf_map_lookup_elem(counts_map, &location, &counts))
			return -errno;

		struct site *site = get_site(sites, &location, &counts.first);

		if (!site || close_site(sites, site, &counts, out))
			return -ENOMEM;
	}
	if (result != -ENOENT)
		return result;
	tally_sort(&sites->tally);
	foreach (row, &sites->tally.rows)
		out->calls += row->calls;
	out->rows = sites->tally.rows.items;
	out->row_count = sites->tally.rows.count;
	return 0;
}

void sites_begin_interval(struct sites *sites)
{
	tally_release(&sites->tally);
}
