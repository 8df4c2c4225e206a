#include "sys/container_names.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash_map.h"

/* File times move in ticks, so a second change within one leaves the same time. */
#define TICK_NS (20 * NS_PER_MS)

static const struct source {
	const char *path;
	bool (*parse)(const char *entry, struct log_name *name);
} sources[] = {
	{ "/var/log/pods", pod_log_parse },
	{ "/var/log/containers", container_log_parse },
};

enum {
	GONE_KEPT = 1024 /* names whose entries have gone, for containers that lived briefly */
};

struct listing {
	/* Kept open, since serve may not be able to open it once it has dropped root. */
	DIR *directory;
	struct hash_map by_id;
	size_t listed;	     /* how many of those it had last time */
	uint64_t changed_ns; /* its time then */
	bool is_settled;     /* any later change moves that time */
};

struct container_names {
	const char *host_root;
	struct listing listings[ARRAY_SIZE(sources)];
	uint64_t version;
};

struct container_names *container_names_new(const char *host_root)
{
	struct container_names *names = calloc(1, sizeof(*names));

	if (!names)
		return NULL;
	names->host_root = host_root ? host_root : "";
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		names->listings[i].by_id = HASH_MAP_OF(struct log_name, id);
	return names;
}

void container_names_free(struct container_names *names)
{
	for (size_t i = 0; names && i < ARRAY_SIZE(sources); i++) {
		hash_map_release(&names->listings[i].by_id);
		if (names->listings[i].directory)
			closedir(names->listings[i].directory);
	}
	free(names);
}

static void list_directory(struct listing *listing, const struct source *source)
{
	const struct dirent *entry;
	struct log_name name, *kept;

	if (listing->by_id.count > listing->listed + GONE_KEPT)
		hash_map_release(&listing->by_id);
	listing->listed = 0;
	rewinddir(listing->directory);
	while ((entry = readdir(listing->directory))) {
		if (!source->parse(entry->d_name, &name) ||
		    !(kept = hash_map_find_or_add(&listing->by_id, name.id)))
			continue;
		*kept = name;
		listing->listed++;
	}
}

/* Opens the directory if it has appeared, or was made anew. 0 while there is none. */
static uint64_t change_time(struct container_names *names, size_t source)
{
	struct listing *listing = &names->listings[source];
	char path[PATH_MAX];
	struct stat status;

	if (!listing->directory || fstat(dirfd(listing->directory), &status) || !status.st_nlink) {
		if (listing->directory)
			closedir(listing->directory);
		snprintf(path, sizeof(path), "%s%s", names->host_root, sources[source].path);
		listing->directory = opendir(path);
		if (!listing->directory || fstat(dirfd(listing->directory), &status))
			return 0;
	}
	return (uint64_t)status.st_ctim.tv_sec * NS_PER_S + (uint64_t)status.st_ctim.tv_nsec;
}

uint64_t container_names_update(struct container_names *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct listing *listing = &names->listings[i];
		uint64_t changed_ns = change_time(names, i);

		if (!changed_ns || (listing->is_settled && changed_ns == listing->changed_ns))
			continue;
		listing->changed_ns = changed_ns;
		listing->is_settled = clock_ns(CLOCK_REALTIME) - changed_ns > TICK_NS;
		list_directory(listing, &sources[i]);
		names->version++;
	}
	return names->version;
}

const struct log_name *container_names_find(const struct container_names *names,
					    const char id[WORKLOAD_ID_SIZE])
{
	const struct log_name *name = NULL;

	for (size_t i = 0; !name && *id && i < ARRAY_SIZE(sources); i++)
		name = hash_map_find(&names->listings[i].by_id, id);
	return name;
}

const struct log_name *container_names_find_cut(const struct container_names *names,
						const char id[WORKLOAD_ID_SIZE],
						const struct log_name *pod)
{
	char start[WORKLOAD_ID_SIZE] = { 0 };

	memcpy(start, id, strnlen(id, CONTAINER_ID_DIGITS));
	for (size_t digits = strlen(start); digits >= FEWEST_CUT_ID_DIGITS;
	     start[--digits] = '\0') {
		const struct log_name *name = container_names_find(names, start);

		if (name && !strcmp(name->pod, pod->pod) &&
		    !strcmp(name->namespace, pod->namespace))
			return name;
	}
	return NULL;
}
