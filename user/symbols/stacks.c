#include "symbols/stacks.h"

#include <string.h>
#include <sys/param.h>

#include "symbols/files.h"

struct lookup {
	struct user_symbols *user;
	const struct stack_source *source;
};

struct named_frame stacks_name_kernel(const struct kernel_symbols *kernel, uint64_t address,
				      bool is_return)
{
	struct named_frame frame = { .module = "kernel", .offset = address, .is_kernel = true };
	struct kernel_symbol symbol;

	if (kernel && kernel_symbols_find(kernel, address - is_return, &symbol)) {
		frame.function = symbol.name;
		frame.offset = symbol.offset + is_return;
		if (symbol.module)
			frame.module = symbol.module;
	}
	return frame;
}

struct named_frame stacks_name_user(struct user_symbols *user, uint32_t pid, uint64_t time_ns,
				    uint64_t address, bool is_return)
{
	struct named_frame frame = { .offset = address };
	struct perf_map_symbol compiled;
	struct user_place place;
	bool is_in_file = user_symbols_locate(user, pid, time_ns, address - is_return, &place);

	/* .NET maps its code from a memfd, which is a file but no ELF. */
	if ((!is_in_file || !place.image) &&
	    jit_maps_find(user_symbols_jit(user), pid, time_ns, address - is_return, &compiled))
		return (struct named_frame){ .module = "[jit]",
					     .function = compiled.name,
					     .offset = compiled.offset + is_return,
					     .is_jit = true };
	if (!is_in_file)
		return frame;

	const struct image_function *function =
		place.image ? image_function_at(place.image, place.address) : NULL;

	frame.module = basename(module_path(place.module));
	frame.offset = place.address + is_return;
	if (function) {
		frame.function = function->name;
		frame.offset -= function->address;
	}
	return frame;
}

static Dwarf_Frame *rules_at(uint64_t address, void *context)
{
	const struct lookup *lookup = context;
	struct user_place place;

	if (!user_symbols_locate(lookup->user, lookup->source->pid, lookup->source->time_ns,
				 address, &place) ||
	    !place.image)
		return NULL;
	return image_frame_rules(place.image, place.address);
}

static void add_user_frames(struct user_symbols *user, const struct stack_source *source,
			    struct named_stack *out)
{
	struct lookup lookup = { .user = user, .source = source };
	const struct unwind_input input = {
		.head = source->head,
		.copy = source->copy,
		.at_entry = source->at_entry,
		.rules_at = rules_at,
		.context = &lookup,
	};
	struct unwound unwound;

	unwind(&input, &unwound);
	for (size_t i = 0; i < unwound.depth; i++)
		out->frames[out->depth++] =
			stacks_name_user(user, source->pid, source->time_ns,
					 unwound.frames[i].address, unwound.frames[i].is_return);
	out->is_cut |= !unwound.is_whole;
}

void stacks_name(const struct kernel_symbols *kernel, struct user_symbols *user,
		 const struct stack_source *source, struct named_stack *out)
{
	const struct stack_head *head = source->head;

	out->depth = MIN(head->kernel_depth, STACK_KERNEL_DEPTH);
	out->is_cut = out->depth == STACK_KERNEL_DEPTH;
	for (size_t i = 0; i < out->depth; i++)
		out->frames[i] = stacks_name_kernel(kernel, head->kernel[i], i > 0);
	if (source->copy && head->user_size && !out->is_cut)
		add_user_frames(user, source, out);
}
