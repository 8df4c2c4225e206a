#include "cmd/hist/run/catalog.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/diagnose_probes.h"
#include "probe/select.h"
#include "sys/mounts.h"
#include "symbols/kernel.h"
#include "cmd/hist/language/event_probe.h"

static int reach_tracefs(struct error *err)
{
	int result = mount_tracefs(err);

	return result ? result : diagnose_tracefs(err);
}

#define EVENTS TRACEFS_PATH "/events/"

static int is_listed(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && entry->d_name[0] != '.';
}

/* Visits a subsystem's events, or with NULL those of each. ftrace's own have no file "enable". */
static int visit_events(const char *subsystem, int (*visit)(void *context, const char *name),
			void *context, struct error *err)
{
	struct dirent **entries = NULL;
	char path[PATH_MAX];
	int count, result = 0;

	snprintf(path, sizeof(path), EVENTS "%s", subsystem ? subsystem : "");
	count = scandir(path, &entries, is_listed, alphasort);
	if (count < 0 && errno == ENOMEM)
		return error_no_memory(err);
	for (int i = 0; !result && i < count; i++) {
		if (!subsystem) {
			result = visit_events(entries[i]->d_name, visit, context, err);
			continue;
		}
		snprintf(path, sizeof(path), EVENTS "%s/%s/enable", subsystem, entries[i]->d_name);
		if (access(path, F_OK))
			continue;
		*strrchr(path, '/') = '\0';
		result = visit(context, path + strlen(EVENTS));
	}
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return result;
}

/* Not with glob(): glibc's frees its names twice when an allocation fails. */
int catalog_each(int (*visit)(void *context, const char *name), void *context, struct error *err)
{
	int result = reach_tracefs(err);

	return result ? result : visit_events(NULL, visit, context, err);
}

struct search {
	struct nearest nearest;
	const char *bare; /* the wrong name without its subsystem */
	char elsewhere[NEAREST_NAME_SIZE];
};

static int offer(void *context, const char *name)
{
	struct search *search = context;

	nearest_offer(&search->nearest, name);
	if (!strcmp(strchr(name, '/') + 1, search->bare))
		snprintf(search->elsewhere, sizeof(search->elsewhere), "%s", name);
	return 0;
}

static int fail_unknown(const struct source *source, const char *label)
{
	const char *slash = strrchr(label, '/');
	struct search search = { .bare = slash ? slash + 1 : label };
	int result;

	nearest_init(&search.nearest, label);
	result = catalog_each(offer, &search, source->err);
	if (result)
		return result;
	if (search.elsewhere[0])
		return source_fail(source, source->text, "there is no event %s; did you mean %s?",
				   label, search.elsewhere);
	return source_fail(source, source->text, "there is no event %s%s", label,
			   search.nearest.count ? hint_of(&search.nearest).text
						: "; 'wakelat hist --list' shows them all");
}

/* `*text` is NULL if the file is missing or empty. Fails only for want of memory. */
static int read_tracefs(const char *name, char **text, struct error *err)
{
	char path[PATH_MAX];
	size_t size = 0;
	FILE *file;
	bool is_short;

	*text = NULL;
	snprintf(path, sizeof(path), TRACEFS_PATH "/%s", name);
	errno = 0;
	file = fopen(path, "re");
	if (file && getdelim(text, &size, 0, file) <= 0) {
		free(*text);
		*text = NULL;
	}
	is_short = !*text && errno == ENOMEM;
	if (file)
		fclose(file);
	return is_short ? error_no_memory(err) : 0;
}

static int apply_probes(struct event *event, const char *file, bool in_user_space,
			struct error *err)
{
	char *definitions;
	int result = read_tracefs(file, &definitions, err);

	if (definitions && event->kind == EVENT_TRACEPOINT)
		event_apply_probe(event, definitions, in_user_space);
	free(definitions);
	return result;
}

static int open_tracepoint(const struct source *source, struct event **out)
{
	char label[2 * EVENT_NAME_SIZE], file[sizeof(label) + 16], *slash, *format = NULL;
	int result = reach_tracefs(source->err);

	if (result)
		return result;
	snprintf(label, sizeof(label), "%s", source->text);
	slash = strpbrk(label, ":/");
	if (slash)
		*slash = '/';
	snprintf(file, sizeof(file), "events/%s/format", label);
	if (slash && slash != label && !strchr(slash + 1, '/') && !strchr(label, '.'))
		result = read_tracefs(file, &format, source->err);
	if (!format)
		return result ? result : fail_unknown(source, label);
	*slash = 0;
	if (!strcmp(label, "ftrace"))
		result = source_fail(source, source->text,
				     "ftrace's own events are not tracepoints, and no kprobe may "
				     "enter their code, so BPF cannot see them; for trace_marker, "
				     "use buf.ustring of syscalls/sys_enter_write");
	if (!result)
		result = event_from_format(label, format, out, source->err);
	free(format);
	if (result)
		return result;
	result = apply_probes(*out, "kprobe_events", false, source->err);
	if (!result)
		result = apply_probes(*out, "uprobe_events", true, source->err);
	if (result)
		event_free(*out);
	return result;
}

static int open_kprobe(const struct source *source, const char *function, bool on_return,
		       struct event **out)
{
	struct kernel_symbols *symbols;
	int result = diagnose_kprobes(source->err);

	if (result)
		return result;
	result = kernel_symbols_load(&symbols);
	if (result)
		return error_system(source->err, result, "read /proc/kallsyms");
	result = diagnose_kernel_function(symbols, function, source->err);
	kernel_symbols_free(symbols);
	if (result) {
		source_point(source, function);
		return result;
	}
	*out = event_from_function(NULL, function, on_return);
	return *out ? 0 : error_no_memory(source->err);
}

static int list_processes(const struct selection *whom, struct pids *out, struct error *err)
{
	const struct id_list *lists[] = { &whom->pids, &whom->tids, &whom->ancestors };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (pids_add(out, lists[i]->ids, lists[i]->count))
			return error_no_memory(err);
	}
	return out->count ? 0 : selection_list_members(whom, out, err);
}

static int find_in_processes(const struct selection *whom, const struct function_name *name,
			     struct definitions *out, struct error *err)
{
	struct pids running = { 0 };
	struct function_scope scope = { .running = &running };
	int result = list_processes(whom, &running, err);

	if (!result && running.count && (result = user_symbols_new(&scope.symbols)))
		result = diagnose_perf_failure(result, err);
	if (!result)
		result = function_find(name, &scope, out, err);
	user_symbols_free(scope.symbols);
	free(running.items);
	return result;
}

/*
 * The name means what the selected processes have loaded. It also means this machine's own file
 * if theirs are closed to us, or if processes that start later can be selected too.
 */
static int find_function(const struct selection *whom, const struct function_name *name,
			 struct definitions *out, struct error *err)
{
	const struct function_scope machine = { .running = &(struct pids){ 0 } };
	struct error ignored;

	if (!whom || !selection_by_membership(whom))
		return function_find(name, &machine, out, err);

	int result = find_in_processes(whom, name, out, err);

	if (result == -EACCES || result == -EPERM)
		return function_find(name, &machine, out, err);
	if (!result && !whom->pids.count && !whom->tids.count)
		function_find(name, &machine, out, &ignored);
	return result;
}

static int check_plain(const struct source *source, const struct function_name *name,
		       const struct definitions *definitions)
{
	foreach (definition, &definitions->list) {
		if (definition->kind != DEFINITION_PLAIN)
			return source_fail(
				source, name->function,
				"%s is chosen when a program starts (an IFUNC) or is in the "
				"vDSO, so a uprobe would miss its calls; count them with "
				"'wakelat callers'",
				name->function);
	}
	return 0;
}

static int open_uprobe(struct catalog *catalog, const struct source *source, const char *place,
		       bool on_return, struct event **out)
{
	struct definitions *definitions;
	struct function_name name;
	int result;

	if (function_name_parse(place, &name, source->err) || !*name.library)
		return source_fail(source, place, "expected LIBRARY:FUNCTION, as in libc:malloc");
	definitions = calloc(1, sizeof(*definitions));
	if (!definitions || !vector_push(&catalog->functions, definitions)) {
		free(definitions);
		return error_no_memory(source->err);
	}
	result = find_function(catalog->selection, &name, definitions, source->err);
	if (result)
		source_point(source, place);
	else
		result = check_plain(source, &name, definitions);
	if (result)
		return result;
	*out = event_from_function(name.library, name.function, on_return);
	if (!*out)
		return error_no_memory(source->err);
	(*out)->definitions = definitions;
	return 0;
}

bool catalog_is_probe(const char *name)
{
	struct span rest = span_of(name);

	return (span_take(&rest, "k") || span_take(&rest, "u")) &&
	       (span_take(&rest, "probe:") || span_take(&rest, "retprobe:"));
}

int catalog_open(void *catalog, const char *name, struct event **out, struct error *err)
{
	const struct source source = { name, err };
	struct span whole;

	if (source_whole(&source, &whole))
		return -EINVAL;
	if (!catalog_is_probe(name))
		return open_tracepoint(&source, out);
	if (name[0] == 'k')
		return open_kprobe(&source, strchr(name, ':') + 1, name[1] == 'r', out);
	return open_uprobe(catalog, &source, strchr(name, ':') + 1, name[1] == 'r', out);
}

void catalog_release(struct catalog *catalog)
{
	foreach (definitions, &catalog->functions) {
		definitions_release(*definitions);
		free(*definitions);
	}
	free(catalog->functions.items);
}
