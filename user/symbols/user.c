#include "symbols/user.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "symbols/sideband.h"

#define SWEEP_EVERY_NS NS_PER_S

struct user_symbols {
	struct sideband *sideband;
	struct address_spaces *spaces;
	struct modules *modules;
	struct jit_maps *jit;
	uint64_t known_until_ns;
	uint64_t swept_ns;
	bool lost_track;
};

int user_symbols_new(struct user_symbols **out)
{
	struct user_symbols *symbols = calloc(1, sizeof(*symbols));

	if (!symbols)
		return -ENOMEM;
	symbols->spaces = address_spaces_new();
	symbols->modules = modules_new();
	symbols->jit = jit_maps_new();

	int result = symbols->spaces && symbols->modules && symbols->jit
			     ? sideband_open(&symbols->sideband)
			     : -ENOMEM;

	if (result) {
		user_symbols_free(symbols);
		return result;
	}
	*out = symbols;
	return 0;
}

void user_symbols_free(struct user_symbols *symbols)
{
	if (!symbols)
		return;
	sideband_close(symbols->sideband);
	address_spaces_free(symbols->spaces);
	modules_free(symbols->modules);
	jit_maps_free(symbols->jit);
	free(symbols);
}

int user_symbols_fd(const struct user_symbols *symbols)
{
	return sideband_fd(symbols->sideband);
}

struct jit_maps *user_symbols_jit(const struct user_symbols *symbols)
{
	return symbols->jit;
}

bool user_symbols_lost_track(const struct user_symbols *symbols)
{
	return symbols->lost_track;
}

static int add_region(struct user_symbols *symbols, uint32_t pid, uint64_t since_ns,
		      const struct code_region *region)
{
	struct mapping mapping = {
		.start = region->start,
		.end = region->end,
		.offset = region->offset,
		.since_ns = since_ns,
	};
	int result = modules_get(symbols->modules, region, &mapping.module);

	return result ? result : address_spaces_map(symbols->spaces, pid, &mapping);
}

static int apply(const struct sideband_event *event, void *context)
{
	struct user_symbols *symbols = context;

	switch (event->kind) {
	case SIDEBAND_MAP:
		return add_region(symbols, event->pid, event->time_ns, &event->region);
	case SIDEBAND_FORK:
		return address_spaces_fork(symbols->spaces, event->parent, event->pid,
					   event->time_ns);
	case SIDEBAND_EXEC:
		return address_spaces_exec(symbols->spaces, event->pid, event->time_ns);
	default:
		return -ENOBUFS;
	}
}

static void lose_track(struct user_symbols *symbols)
{
	symbols->lost_track = true;
	address_spaces_invalidate(symbols->spaces);
}

static void catch_up(struct user_symbols *symbols)
{
	symbols->known_until_ns = monotonic_ns();
	while (sideband_drain(symbols->sideband, symbols->known_until_ns, apply, symbols))
		lose_track(symbols);
}

static bool is_alive(uint32_t pid)
{
	return !kill((pid_t)pid, 0) || errno != ESRCH;
}

void user_symbols_update(struct user_symbols *symbols)
{
	catch_up(symbols);
	if (symbols->known_until_ns - symbols->swept_ns < SWEEP_EVERY_NS)
		return;

	const struct address_spaces_sweep sweep = {
		/* Later than the last moment of any process that the sweep finds dead. */
		.now_ns = symbols->known_until_ns + SWEEP_EVERY_NS / 2,
		.forget_before_ns = symbols->swept_ns,
		.is_alive = is_alive,
		.keep = module_keep,
	};

	if (sideband_follow_cpus(symbols->sideband))
		lose_track(symbols);
	address_spaces_sweep(symbols->spaces, &sweep);
	modules_sweep(symbols->modules);
	jit_maps_sweep(symbols->jit);
	symbols->swept_ns = symbols->known_until_ns;
}

/* Returns how many lines the thread's maps have, or a negative errno. */
static int read_thread_maps(struct user_symbols *symbols, uint32_t pid, const char *tid)
{
	char path[NAME_MAX + 48];
	struct code_region region;
	char *line = NULL;
	size_t capacity = 0;
	int result = 0;
	int lines = 0;

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/task/%s/maps", pid, tid);

	FILE *maps = fopen(path, "re");

	if (!maps)
		return -errno;
	for (; !result && getline(&line, &capacity, maps) > 0; lines++) {
		if (maps_parse_line(line, &region))
			result = add_region(symbols, pid, 0, &region);
	}
	free(line);
	fclose(maps);
	return result ? result : lines;
}

/* A main thread that has exited shows no maps, while the others run on. */
static int read_maps(struct user_symbols *symbols, uint32_t pid)
{
	char path[32];
	int lines = 0;

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/task", pid);

	DIR *threads = opendir(path);

	if (!threads)
		return -errno;
	for (const struct dirent *entry; !lines && (entry = readdir(threads));) {
		if (entry->d_name[0] != '.')
			lines = read_thread_maps(symbols, pid, entry->d_name);
	}
	closedir(threads);
	return lines < 0 ? lines : 0;
}

/* A process that is older than we are is read when it first matters, and only once. */
static int complete(struct user_symbols *symbols, uint32_t pid)
{
	if (!pid || address_spaces_is_complete(symbols->spaces, pid))
		return 0;

	int result = address_spaces_set_complete(symbols->spaces, pid);

	return result ? result : read_maps(symbols, pid);
}

bool user_symbols_locate(struct user_symbols *symbols, uint32_t pid, uint64_t time_ns,
			 uint64_t address, struct user_place *out)
{
	if (time_ns >= symbols->known_until_ns)
		catch_up(symbols);
	complete(symbols, pid);

	const struct mapping *mapping = address_spaces_find(symbols->spaces, pid, time_ns, address);

	if (!mapping || !mapping->module)
		return false;
	out->module = mapping->module;
	out->image = module_image(pid, mapping);
	out->offset = address - mapping->start + mapping->offset;
	out->address = out->offset;
	if (out->image && !image_offset_to_address(out->image, out->offset, &out->address))
		out->image = NULL;
	return true;
}

int user_symbols_visit(struct user_symbols *symbols, uint32_t pid, mapping_visitor *visit,
		       void *context)
{
	catch_up(symbols);

	int result = complete(symbols, pid);

	if (!result)
		address_spaces_visit(symbols->spaces, pid, visit, context);
	return result;
}
