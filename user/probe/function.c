#include "probe/function.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "probe/diagnose_probes.h"
#include "symbols/demangle.h"
#include "symbols/files.h"

#if defined(__x86_64__)
#define VDSO_PREFIX "__vdso_"
#else
#define VDSO_PREFIX "__kernel_"
#endif

struct search {
	const char *function;
	struct image *vdso; /* NULL if the kernel has none */
	struct definitions *out;
};

static bool in_same_file(const struct definition *a, const struct definition *b)
{
	return a->device == b->device && a->inode == b->inode;
}

/* Fills in the rest of `definition`, which has its kind and rank. */
static int add(struct definitions *definitions, struct definition definition, struct image *image,
	       const char *path, uint64_t address)
{
	struct stat file = { 0 };

	if (!image_address_to_offset(image, address, &definition.offset))
		return 0;
	if (definition.kind != DEFINITION_VDSO && fstat(image_fd(image), &file))
		return -errno;
	definition.device = file.st_dev;
	definition.inode = file.st_ino;
	foreach (known, &definitions->list) {
		if (in_same_file(known, &definition) && known->offset == definition.offset) {
			known->rank = MAX(known->rank, definition.rank);
			return 0;
		}
	}
	if (definitions->list.count == MOST_DEFINITIONS)
		return -E2BIG;
	if (!vector_reserve(&definitions->list, 1))
		return -ENOMEM;
	definition.fd = fcntl(image_fd(image), F_DUPFD_CLOEXEC, 0);
	if (definition.fd < 0)
		return -errno;
	snprintf(definition.file_name, sizeof(definition.file_name), "%s", basename(path));
	definitions->list.items[definitions->list.count++] = definition;
	return 0;
}

int definitions_add_place(struct definitions *definitions, const struct user_place *place)
{
	if (!place->image || module_is_vdso(place->module))
		return -ENOEXEC;
	return add(definitions, (struct definition){ .kind = DEFINITION_PLAIN }, place->image,
		   module_path(place->module), place->address);
}

static const struct image_function *find_in_vdso(const struct search *search, const char *name)
{
	const struct image_function *functions;
	size_t count = search->vdso ? image_functions(search->vdso, &functions) : 0;

	for (size_t i = 0; i < count; i++) {
		const char *other = functions[i].name;

		if (!strcmp(other, name) || (!strncmp(other, VDSO_PREFIX, strlen(VDSO_PREFIX)) &&
					     !strcmp(other + strlen(VDSO_PREFIX), name)))
			return &functions[i];
	}
	return NULL;
}

static int add_in_vdso(const struct search *search, const struct image_function *function)
{
	return add(search->out, (struct definition){ .kind = DEFINITION_VDSO }, search->vdso,
		   MAPS_VDSO, function->address);
}

static int rank_of(const struct image_function *function, const char *wanted)
{
	return 4 * !strcmp(function->name, wanted) + 2 * !function->is_old_version +
	       function->is_exported;
}

/* glibc's resolvers for time() and gettimeofday() return the vDSO's function of that name. */
static int add_function(const struct search *search, const struct function_file *candidate,
			const struct image_function *function)
{
	const struct definition definition = {
		.kind = function->is_ifunc ? DEFINITION_RESOLVER : DEFINITION_PLAIN,
		.rank = rank_of(function, search->function),
	};
	const struct image_function *in_vdso =
		function->is_ifunc
			? find_in_vdso(search, function->name + strspn(function->name, "_"))
			: NULL;

	if (in_vdso)
		return add_in_vdso(search, in_vdso);
	return add(search->out, definition, candidate->image, candidate->path, function->address);
}

static int add_matches(const struct search *search, const struct function_files *candidates,
		       bool hidden_too)
{
	foreach (candidate, &candidates->list) {
		const struct image_function *functions;
		size_t count = image_functions(candidate->image, &functions);

		for (size_t i = 0; i < count; i++) {
			bool is_visible = functions[i].is_exported || candidate->is_program;

			if (!(is_visible || hidden_too) ||
			    !demangle_matches(functions[i].name, search->function))
				continue;

			int result = add_function(search, candidate, &functions[i]);

			if (result)
				return result;
		}
	}
	return 0;
}

/* A library's private namesake, such as ld.so's own memcpy, counts only for want of others. */
static int add_all(const struct search *search, const struct function_name *name,
		   const struct function_files *candidates)
{
	const struct image_function *in_vdso = find_in_vdso(search, search->function);
	int result = add_matches(search, candidates, false);

	if (!result && !search->out->list.count)
		result = add_matches(search, candidates, true);
	if (!result && !search->out->list.count && in_vdso &&
	    (!*name->library || function_name_is_vdso(name)))
		result = add_in_vdso(search, in_vdso);
	return result;
}

/* The words of one process in which ld.so has stored an IFUNC's choice. */
struct slots {
	const struct search *search;
	uint64_t bias; /* of the module in hand */
	VECTOR(uint64_t) addresses;
	VECTOR(struct image *) resolvers_homes;
	int status;
};

static void add_slot(uint64_t address, void *context)
{
	struct slots *slots = context;

	if (!vector_push(&slots->addresses, slots->bias + address))
		slots->status = -ENOMEM;
}

static void find_slots(uint32_t pid, const struct mapping *mapping, void *context)
{
	struct slots *slots = context;
	struct image *image = module_image(pid, mapping);
	uint64_t resolver = 0;
	struct stat file;

	if (!image || fstat(image_fd(image), &file) ||
	    !image_bias(image, mapping->start, mapping->offset, &slots->bias))
		return;
	foreach (definition, &slots->search->out->list) {
		if (definition->kind == DEFINITION_RESOLVER && definition->device == file.st_dev &&
		    definition->inode == file.st_ino &&
		    image_offset_to_address(image, definition->offset, &resolver) &&
		    !vector_push(&slots->resolvers_homes, image))
			slots->status = -ENOMEM;
	}
	image_visit_slots(image, slots->search->function, resolver, add_slot, slots);
}

/* A slot that is bound lazily points into its own PLT until the first call. */
static bool is_choice(const struct slots *slots, const struct user_place *place)
{
	foreach (home, &slots->resolvers_homes) {
		if (place->image == *home)
			return !image_is_plt(place->image, place->address);
	}
	return false;
}

static int read_word(uint32_t pid, uint64_t address, uint64_t *word)
{
	struct iovec here = { .iov_base = word, .iov_len = sizeof(*word) };
	struct iovec there = { .iov_base = (void *)address, .iov_len = sizeof(*word) };

	return process_vm_readv((pid_t)pid, &here, 1, &there, 1, 0) == sizeof(*word) ? 0 : -errno;
}

static int add_choices(const struct search *search, struct user_symbols *symbols, uint32_t pid)
{
	struct slots slots = { .search = search };

	user_symbols_visit(symbols, pid, find_slots, &slots);
	foreach (slot, &slots.addresses) {
		struct user_place place;
		uint64_t chosen = 0;

		if (slots.status)
			break;
		if (read_word(pid, *slot, &chosen) == -EPERM)
			slots.status = -EPERM;
		else if (user_symbols_locate(symbols, pid, monotonic_ns(), chosen, &place) &&
			 is_choice(&slots, &place))
			slots.status = definitions_add_place(search->out, &place);
	}
	free(slots.addresses.items);
	free(slots.resolvers_homes.items);
	return slots.status;
}

static bool has_resolver(const struct definitions *definitions)
{
	foreach (definition, &definitions->list) {
		if (definition->kind == DEFINITION_RESOLVER)
			return true;
	}
	return false;
}

static int explain_absence(const struct search *search, const struct function_name *name,
			   const struct function_files *candidates, struct error *err)
{
	char phrase[NEAREST_PHRASE_SIZE];
	struct nearest nearest;

	if (*candidates->unread)
		return diagnose_unread_file(candidates->unread, err);
	nearest_init(&nearest, search->function);
	foreach (candidate, &candidates->list)
		image_offer_functions(candidate->image, &nearest);
	if (function_name_is_vdso(name) && search->vdso)
		image_offer_functions(search->vdso, &nearest);
	nearest_phrase(&nearest, phrase);
	if (*name->library)
		return error_input(
			err, "%s has no function '%s'%s",
			candidates->list.count ? candidates->list.items[0].path : "the vDSO",
			search->function,
			*phrase ? phrase
				: "; it may be inlined, or stripped with no debug file installed");
	return error_input(
		err, "no function '%s' in %s or its libraries%s", search->function,
		candidates->list.count ? basename(candidates->list.items[0].path)
				       : "any selected program",
		*phrase ? phrase
			: "; if it is in a file that is loaded or run later, write PATH:FUNC");
}

static int explain_failure(int status, const char *function, struct error *err)
{
	if (status == -E2BIG)
		return error_input(err,
				   "more than %d functions are named '%s'; name the library, or "
				   "give a C++ function's parameters",
				   MOST_DEFINITIONS, function);
	if (status == -EPERM)
		return diagnose_maps_failure(status, err);
	return error_system(err, status, "look for %s", function);
}

int function_find(const struct function_name *name, const struct function_scope *scope,
		  struct definitions *out, struct error *err)
{
	struct search search = { .function = name->function, .out = out };
	struct function_files candidates = { 0 };
	int result = function_files_gather(name, scope, &candidates, err);

	if (result)
		goto release;
	out->is_loaded = candidates.is_loaded;
	memcpy(out->unread, candidates.unread, sizeof(out->unread));
	image_open_vdso(&search.vdso);
	result = add_all(&search, name, &candidates);
	foreach (pid, scope->running) {
		if (!result && has_resolver(out))
			result = add_choices(&search, scope->symbols, *pid);
	}
	if (result)
		result = explain_failure(result, name->function, err);
	else if (!out->list.count)
		result = explain_absence(&search, name, &candidates, err);
release:
	image_free(search.vdso);
	function_files_release(&candidates);
	return result;
}

bool definition_is_current(const struct definitions *definitions,
			   const struct definition *definition)
{
	foreach (other, &definitions->list) {
		if (in_same_file(other, definition) &&
		    (other->rank > definition->rank ||
		     (other->rank == definition->rank && other < definition)))
			return false;
	}
	return true;
}

void definitions_release(struct definitions *definitions)
{
	foreach (definition, &definitions->list)
		close(definition->fd);
	free(definitions->list.items);
	*definitions = (struct definitions){ 0 };
}
