#include "symbols/jit.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/hash_map.h"
#include "symbols/files.h"
#include "sys/process.h"
#include "sys/task_stat.h"

/* File times and a process's start are both coarse, and they are on different clocks. */
#define AGE_SLACK_NS (2 * NS_PER_S)

struct jit_process {
	uint32_t pid;
	bool has_ended;
	bool is_too_large;
	uint64_t start_ns; /* tells processes of one pid apart */
	uint64_t checked_ns;
	char path[40];
	int fd; /* kept open, so that the last lines can be read after the process has gone */
	struct stat file; /* as it was at the last reading */
	off_t position;
	char tail[64]; /* the bytes before `position` */
	size_t tail_size;
	struct perf_map *map;
};

struct jit_maps {
	struct hash_map processes;
	struct hash_map names; /* copies of those handed out, since a map moves as it grows */
	size_t memory;
	char refusal[256];
};

struct name {
	char *text;
};

static uint64_t hash_name(const void *key)
{
	const char *text = ((const struct name *)key)->text;

	return hash_bytes(text, strlen(text));
}

static bool same_name(const void *a, const void *b)
{
	return !strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

struct jit_maps *jit_maps_new(void)
{
	static const struct hash_key_ops ops = { hash_name, same_name };
	struct jit_maps *maps = calloc(1, sizeof(*maps));

	if (maps) {
		maps->processes = HASH_MAP_OF(struct jit_process, pid);
		maps->names = HASH_MAP_WITH(struct name, text, &ops);
	}
	return maps;
}

static void drop_lines(struct jit_maps *maps, struct jit_process *process)
{
	if (process->map)
		maps->memory -= perf_map_memory(process->map);
	perf_map_free(process->map);
	process->map = NULL;
	process->position = 0;
	process->tail_size = 0;
}

static void drop_file(struct jit_maps *maps, struct jit_process *process)
{
	drop_lines(maps, process);
	close_if_open(process->fd);
	process->fd = -1;
	process->file = (struct stat){ 0 };
	process->is_too_large = false;
}

static void drop_names(struct jit_maps *maps)
{
	for (size_t i = 0; i < maps->names.count; i++)
		free(((struct name *)maps->names.items[i])->text);
	hash_map_release(&maps->names);
}

void jit_maps_free(struct jit_maps *maps)
{
	if (!maps)
		return;
	for (size_t i = 0; i < maps->processes.count; i++)
		drop_file(maps, maps->processes.items[i]);
	hash_map_release(&maps->processes);
	drop_names(maps);
	free(maps);
}

static void refuse(struct jit_maps *maps, const struct jit_process *process, const char *why)
{
	if (!*maps->refusal)
		snprintf(maps->refusal, sizeof(maps->refusal),
			 "JIT code of process %" PRIu32 " lacks names, as its %s %s", process->pid,
			 process->path, why);
}

/* Returns why the file cannot be this process's own, or NULL. */
static const char *check_origin(const struct stat *file, uid_t uid, uint64_t start_ns)
{
	int64_t age_ns =
		(int64_t)(clock_ns(CLOCK_REALTIME) -
			  ((uint64_t)file->st_mtim.tv_sec * NS_PER_S + file->st_mtim.tv_nsec));

	if (file->st_uid && file->st_uid != uid)
		return "belongs to another user; remove it, and let the process write it again";
	if (age_ns > (int64_t)(clock_ns(CLOCK_BOOTTIME) - start_ns + AGE_SLACK_NS))
		return "is older than the process; let the process write it again";
	return NULL;
}

/* Returns the file that is at the process's path now, or a negative errno. */
static int open_file(struct jit_maps *maps, struct jit_process *process,
		     const struct process_status *status)
{
	int root = files_open_root(process->pid);
	const char *why = NULL;
	struct stat file;

	if (root < 0)
		return root;
	snprintf(process->path, sizeof(process->path), "/tmp/perf-%d.map", status->own_id);

	int fd = files_open_no_link(root, process->path);

	close(root);
	if (fd == -ENOEXEC)
		why = "is a link, or no regular file; remove it";
	else if (fd == -EACCES)
		why = "is closed to us; run as root, or add CAP_DAC_READ_SEARCH";
	else if (fd >= 0 && !fstat(fd, &file))
		why = check_origin(&file, status->uid, process->start_ns);
	if (!why)
		return fd;
	refuse(maps, process, why);
	close_if_open(fd);
	return -EPERM;
}

/* A process that has gone keeps the file that we had. */
static void follow_path(struct jit_maps *maps, struct jit_process *process)
{
	struct process_status status;
	struct task_stat stat;

	if (process_read_status((pid_t)process->pid, &status) ||
	    task_stat_read((pid_t)process->pid, (pid_t)process->pid, &stat))
		return;
	if (stat.start_ns != process->start_ns)
		drop_file(maps, process);
	process->start_ns = stat.start_ns;

	int fd = open_file(maps, process, &status);

	if (fd < 0)
		return;
	close_if_open(process->fd);
	process->fd = fd;
}

/* Node appends to its file, but the JVM writes the whole of it again. */
static bool has_only_grown(const struct jit_process *process, const struct stat *file)
{
	char tail[sizeof(process->tail)];

	return file->st_ino == process->file.st_ino && file->st_size > process->position &&
	       pread(process->fd, tail, process->tail_size,
		     process->position - (off_t)process->tail_size) ==
		       (ssize_t)process->tail_size &&
	       !memcmp(tail, process->tail, process->tail_size);
}

static int read_rest(struct jit_maps *maps, struct jit_process *process)
{
	char bytes[16384];
	int result = 0;

	while (!result && process->position < process->file.st_size) {
		ssize_t size = pread(process->fd, bytes, sizeof(bytes), process->position);

		if (size <= 0)
			break;
		maps->memory -= perf_map_memory(process->map);
		result = perf_map_feed(process->map, bytes, size);
		maps->memory += perf_map_memory(process->map);
		if (maps->memory > (size_t)JIT_MEMORY_MIB << 20)
			result = -ENOMEM;
		process->position += size;
		process->tail_size = MIN((size_t)size, sizeof(process->tail));
		memcpy(process->tail, bytes + size - process->tail_size, process->tail_size);
	}
	return result;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* Old lines may be wrong once later ones are missing, so a file is used whole or not at all. */
static void read_changes(struct jit_maps *maps, struct jit_process *process)
{
	struct stat file;

	if (process->fd < 0 || fstat(process->fd, &file) || is_unchanged(&file, &process->file))
		return;
	if (!has_only_grown(process, &file))
		drop_lines(maps, process);
	process->file = file;
	if (file.st_size <= (off_t)JIT_FILE_MIB << 20 && !process->is_too_large) {
		if (!process->map && (process->map = perf_map_new()))
			maps->memory += perf_map_memory(process->map);
		if (process->map && !read_rest(maps, process))
			return;
	}
	/* For good, or a process could make us read it again and again. */
	process->is_too_large = true;
	drop_lines(maps, process);
	refuse(maps, process,
	       "is too large: the limits are 128 MiB a file, and 256 MiB of memory for all");
}

static const char *keep_name(struct jit_maps *maps, const char *text)
{
	const struct name *name = hash_map_find(&maps->names, &(struct name){ (char *)text });

	if (name)
		return name->text;

	struct name copy = { strdup(text) };

	if (copy.text && hash_map_find_or_add(&maps->names, &copy))
		return copy.text;
	free(copy.text);
	return NULL;
}

bool jit_maps_find(struct jit_maps *maps, uint32_t pid, uint64_t time_ns, uint64_t address,
		   struct perf_map_symbol *out)
{
	struct jit_process *process = pid ? hash_map_find_or_add(&maps->processes, &pid) : NULL;

	if (!process)
		return false;
	if (!process->checked_ns)
		process->fd = -1;
	if (time_ns >= process->checked_ns) {
		process->checked_ns = monotonic_ns();
		follow_path(maps, process);
		read_changes(maps, process);
	}
	if (!process->map || !perf_map_find(process->map, address, out))
		return false;
	out->name = keep_name(maps, out->name);
	return out->name;
}

static bool drop_if_ended(void *item, void *maps)
{
	struct jit_process *process = item;
	struct process_status status;
	bool had_ended = process->has_ended;

	process->has_ended = process_read_status((pid_t)process->pid, &status);
	if (!had_ended || !process->has_ended)
		return false;
	drop_file(maps, process);
	return true;
}

void jit_maps_sweep(struct jit_maps *maps)
{
	hash_map_remove_if(&maps->processes, drop_if_ended, maps);
	drop_names(maps);
}

const char *jit_maps_refusal(const struct jit_maps *maps)
{
	return *maps->refusal ? maps->refusal : NULL;
}
