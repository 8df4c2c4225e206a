#include "sys/cgroup_names.h"

#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sys/cgroup.h"
#include "select_abi.h"
#include "base/hash_map.h"

enum {
	FILEID_KERNFS = 0xfe,
	MAX_NAMES_KEPT = 16384,
};

struct name {
	uint64_t id;
	char *path;
};

struct cgroup_names {
	struct cgroup_mounts points;
	struct hash_map by_id;
};

struct cgroup_names *cgroup_names_new(void)
{
	struct cgroup_names *names = calloc(1, sizeof(*names));

	if (!names)
		return NULL;
	cgroup_find_mounts(&names->points);
	names->by_id = HASH_MAP_OF(struct name, id);
	return names;
}

static bool release_name(void *name, void *unused)
{
	(void)unused;
	free(((struct name *)name)->path);
	return true;
}

void cgroup_names_free(struct cgroup_names *names)
{
	if (!names)
		return;
	hash_map_remove_if(&names->by_id, release_name, NULL);
	hash_map_release(&names->by_id);
	free(names);
}

/* Asks the kernel, which needs CAP_DAC_READ_SEARCH. Returns 0 or -errno. */
static int directory_by_handle(const char *root, uint64_t id, char directory[PATH_MAX])
{
	union {
		struct file_handle header;
		char room[sizeof(struct file_handle) + sizeof(id)];
	} handle = { .header = { .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS } };
	int root_fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC), fd, code;
	ssize_t length;
	char link[32];

	if (root_fd < 0)
		return error_code(-errno);
	memcpy(handle.room + offsetof(struct file_handle, f_handle), &id, sizeof(id));
	fd = open_by_handle_at(root_fd, &handle.header, O_PATH | O_CLOEXEC);
	code = -errno;
	close(root_fd);
	if (fd < 0)
		return error_code(code);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, directory, PATH_MAX - 1);
	close(fd);
	if (length < 0)
		return -ENOENT;
	directory[length] = '\0';
	return strncmp(directory, root, strlen(root)) ? -ESTALE : 0;
}

static int directory_by_search(char *root, uint64_t id, char directory[PATH_MAX])
{
	FTS *tree = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	const FTSENT *entry;
	int result = -ENOENT;

	if (!tree)
		return -ENOENT;
	while (result && (entry = fts_read(tree))) {
		if (entry->fts_info != FTS_D || entry->fts_statp->st_ino != id)
			continue;
		snprintf(directory, PATH_MAX, "%s", entry->fts_path);
		result = 0;
	}
	fts_close(tree);
	return result;
}

static char *look_up(struct cgroup_names *names, uint64_t tagged_id)
{
	char *root =
		names->points.paths[tagged_id & CGROUP_ID_V1 ? HIERARCHY_V1_CPU : HIERARCHY_V2];
	uint64_t id = tagged_id & ~CGROUP_ID_V1;
	char directory[PATH_MAX];
	int result;

	/* A hierarchy's root is its first node, whether or not it is mounted. */
	if (id == 1)
		return strdup("/");
	result = *root ? directory_by_handle(root, id, directory) : -ESTALE;
	if (result && result != -ESTALE)
		result = directory_by_search(root, id, directory);
	if (!result)
		return strdup(directory[strlen(root)] ? directory + strlen(root) : "/");
	snprintf(directory, sizeof(directory), "(cgroup %" PRIu64 ")", id);
	return strdup(directory);
}

const char *cgroup_name(struct cgroup_names *names, uint64_t id)
{
	struct name *name;

	if (names->by_id.count >= MAX_NAMES_KEPT)
		hash_map_remove_if(&names->by_id, release_name, NULL);
	name = hash_map_find_or_add(&names->by_id, &id);
	if (name && !name->path)
		name->path = look_up(names, id);
	return name ? name->path : NULL;
}
