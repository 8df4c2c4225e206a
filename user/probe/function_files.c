#include "probe/function_files.h"

#include <linux/capability.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "probe/diagnose_probes.h"
#include "sys/privileges.h"
#include "symbols/files.h"
#include "symbols/library.h"

#define MOST_LIBRARIES 1024 /* of one program */
#define MOST_ARGUMENTS 16   /* that may name another program */

struct gathering {
	const char *library;
	struct function_files *out;
	struct nearest nearest; /* among the files that have another name */
	int status;
};

static bool is_listed(const struct function_files *candidates, const struct stat *file)
{
	foreach (known, &candidates->list) {
		if (known->device == file->st_dev && known->inode == file->st_ino)
			return true;
	}
	return false;
}

/* Takes an owned image, whatever happens. */
static int add(struct function_files *candidates, struct image *image, const char *path,
	       bool is_owned)
{
	struct function_file candidate = { .image = image, .is_owned = is_owned };
	struct stat file;
	int result = 0;

	if (!fstat(image_fd(image), &file) && !is_listed(candidates, &file)) {
		candidate.device = file.st_dev;
		candidate.inode = file.st_ino;
		candidate.path = strdup(path);
		candidate.is_program = !strstr(basename(path), ".so");
		if (candidate.path && vector_push(&candidates->list, candidate))
			return 0;
		free(candidate.path);
		result = -ENOMEM;
	}
	if (is_owned)
		image_free(image);
	return result;
}

/* A file that cannot be read is passed over: ld.so will have its own say about it. */
static int add_path(struct function_files *candidates, int root, const char *path)
{
	int fd = files_open_regular(root, path);
	struct image *image;

	if (fd < 0 || image_open(fd, root, &image))
		return 0;
	return add(candidates, image, path, true);
}

static bool is_wanted(struct gathering *gathering, const char *path)
{
	if (!*gathering->library || !strcmp(path, gathering->library) ||
	    library_is_named(basename(path), gathering->library))
		return true;
	nearest_offer(&gathering->nearest, basename(path));
	return false;
}

static bool may_open_any_mapping(void)
{
	return (has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE)) &&
	       (has_capability(CAP_CHECKPOINT_RESTORE) || has_capability(CAP_SYS_ADMIN));
}

/* Opens every file, wanted or not, so that it can be read after the process has gone. */
static void add_mapping(uint32_t pid, const struct mapping *mapping, void *context)
{
	struct gathering *gathering = context;
	struct image *image = module_image(pid, mapping);
	const char *path = module_path(mapping->module);

	if (module_is_vdso(mapping->module) || gathering->status || !is_wanted(gathering, path))
		return;
	if (image)
		gathering->status = add(gathering->out, image, path, false);
	else if (!may_open_any_mapping())
		snprintf(gathering->out->unread, sizeof(gathering->out->unread), "%s",
			 basename(path));
}

static int add_running(struct gathering *gathering, const struct function_scope *scope,
		       struct error *err)
{
	foreach (pid, scope->running) {
		int result = user_symbols_visit(scope->symbols, *pid, add_mapping, gathering);

		if (result == -EACCES || result == -EPERM)
			return diagnose_maps_failure(result, err);
	}
	return 0;
}

/* The interpreter of a script, also one behind "#!/usr/bin/env"; otherwise `path` stays. */
static void follow_script(char path[PATH_MAX])
{
	int fd = files_open_regular(OWN_ROOT, path);
	char line[256] = "";
	char *rest;

	if (fd < 0)
		return;

	bool is_script = read(fd, line, sizeof(line) - 1) > 2 && !strncmp(line, "#!", 2);

	close(fd);
	if (!is_script)
		return;
	line[strcspn(line, "\n")] = '\0';

	const char *word = strtok_r(line + 2, " \t", &rest);

	if (word && !strcmp(basename(word), "env"))
		word = strtok_r(NULL, " \t", &rest);
	if (!word || find_program(word, path))
		snprintf(path, PATH_MAX, "/bin/sh");
}

static int add_preloaded(struct function_files *all)
{
	const char *variable = getenv("LD_PRELOAD");
	char *names = strdup(variable ? variable : "");
	char path[PATH_MAX];
	int result = names ? 0 : -ENOMEM;

	for (char *rest = names; rest && !result;) {
		const char *name = strsep(&rest, ": ");

		if (*name && library_find_needed(name, all->list.items[0].image,
						 all->list.items[0].path, path))
			result = add_path(all, OWN_ROOT, path);
	}
	free(names);
	return result;
}

/* The program and everything that it needs, breadth first, as ld.so goes. */
static int list_closure(const char *program, struct function_files *all)
{
	char found[PATH_MAX];
	char path[PATH_MAX];

	snprintf(found, sizeof(found), "%s", program);
	follow_script(found);

	int result = realpath(found, path) ? add_path(all, OWN_ROOT, path) : 0;

	if (!result && all->list.count)
		result = add_preloaded(all);
	for (size_t i = 0; !result && i < MIN(all->list.count, MOST_LIBRARIES); i++) {
		for (size_t n = 0; !result && n < MOST_LIBRARIES; n++) {
			const struct function_file *user = &all->list.items[i];
			const struct function_file *first = &all->list.items[0];
			const char *needed = image_dynamic_string(user->image, DT_NEEDED, n);

			if (!needed)
				break;
			if (library_find_needed(needed, user->image, user->path, path) ||
			    library_find_needed(needed, first->image, first->path, path))
				result = add_path(all, OWN_ROOT, path);
		}
	}
	return result;
}

static void add_program(struct gathering *gathering, const char *program)
{
	struct function_files all = { 0 };
	char path[PATH_MAX];

	gathering->status = list_closure(program, &all);
	/* A plugin is looked for where the program's dlopen() would look. */
	if (!gathering->status && all.list.count && *gathering->library &&
	    !strchr(gathering->library, '/') &&
	    library_find_needed(gathering->library, all.list.items[0].image, all.list.items[0].path,
				path))
		gathering->status = add_path(&all, OWN_ROOT, path);
	foreach (candidate, &all.list) {
		if (gathering->status || !is_wanted(gathering, candidate->path))
			continue;
		gathering->status = add(gathering->out, candidate->image, candidate->path, true);
		candidate->is_owned = false;
	}
	function_files_release(&all);
}

/* Wrappers such as env, taskset and `sh -c` name the real program among their arguments. */
static void add_wrapped_programs(struct gathering *gathering, char *const *arguments)
{
	char word[PATH_MAX];
	char path[PATH_MAX];

	for (int i = 0; i < MOST_ARGUMENTS && arguments[i] && !gathering->status; i++) {
		snprintf(word, sizeof(word), "%.*s", (int)strcspn(arguments[i], " \t\n;"),
			 arguments[i]);
		if (!find_program(word, path))
			add_program(gathering, path);
	}
}

/* An absolute path means first what it means to the process, which may be in a container. */
static int add_as_process_sees(struct gathering *gathering, uint32_t pid)
{
	int root = files_open_root(pid);

	if (root < 0)
		return 0;

	int result = add_path(gathering->out, root, gathering->library);

	close(root);
	return result;
}

static int add_unloaded(struct gathering *gathering, const struct function_scope *scope,
			struct error *err)
{
	char phrase[NEAREST_PHRASE_SIZE];
	char path[PATH_MAX];
	struct image *image;

	if (gathering->library[0] == '/' && scope->running->count == 1)
		gathering->status = add_as_process_sees(gathering, scope->running->items[0]);
	if (gathering->status || gathering->out->list.count)
		return 0;

	int status = library_resolve(gathering->library, path, err);

	if (status && !strchr(gathering->library, '/') && !access(gathering->library, F_OK) &&
	    realpath(gathering->library, path))
		status = 0;
	if (status && gathering->nearest.count)
		return error_input(err, "no library or program is named '%s'%s", gathering->library,
				   nearest_phrase(&gathering->nearest, phrase));
	if (!status)
		status = library_open(path, &image, err);
	if (!status)
		gathering->status = add(gathering->out, image, path, true);
	return status;
}

int function_files_gather(const struct function_name *name, const struct function_scope *scope,
			  struct function_files *out, struct error *err)
{
	struct gathering gathering = { .library = name->library, .out = out };

	nearest_init(&gathering.nearest, name->library);

	int result = add_running(&gathering, scope, err);

	if (!result && !gathering.status && scope->program)
		add_program(&gathering, scope->program);
	if (!result && scope->program)
		add_wrapped_programs(&gathering, scope->arguments);
	out->is_loaded = out->list.count || !scope->running->count || strchr(name->library, '/') ||
			 function_name_is_vdso(name);
	if (!result && !gathering.status && !out->list.count && *name->library &&
	    !function_name_is_vdso(name))
		result = add_unloaded(&gathering, scope, err);
	return !result && gathering.status ? error_no_memory(err) : result;
}

void function_files_release(struct function_files *candidates)
{
	foreach (candidate, &candidates->list) {
		if (candidate->is_owned)
			image_free(candidate->image);
		free(candidate->path);
	}
	free(candidates->list.items);
	*candidates = (struct function_files){ 0 };
}
