#include "sys/cgroup_names.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/hash_map.h"
#include "select_abi.h"
#include "sys/cgroup.h"

enum {
	REMOVED_KEPT = 4096,
	WALK_SHARE = 20, /* walks for unknown ids take one part in this many of the time */
};

#define WALK_CREDIT_NS NS_PER_S /* the most idle time that counts towards a burst of walks */

struct node {
	uint64_t id;
	uint64_t parent;
	char *path;	     /* NULL until it is found */
	uint64_t walk;	     /* the last walk that found it, or the last before it was asked for */
	uint64_t used;	     /* the value of `uses` when it was last found or asked for */
	size_t roots_length; /* of the path above the first cgroup that a user made; or SIZE_MAX */
	bool is_delegated;   /* a user may make cgroups in it */
	char number[32];     /* stands in for the path */
};

struct cgroup_names {
	struct cgroup_mounts mounts;
	struct hash_map nodes;
	uint64_t walks;
	uint64_t next_walk_ns;
	uint64_t uses;
	size_t live; /* at the last walk */
};

/* One hierarchy, breadth first: a tree can be deeper than a stack allows. */
struct walk {
	struct cgroup_names *names;
	const struct cgroup_mount *mount;
	uint64_t tag;
	VECTOR(struct node *) parents;
};

struct cgroup_names *cgroup_names_new(void)
{
	struct cgroup_names *names = calloc(1, sizeof(*names));

	if (!names)
		return NULL;
	cgroup_mounts_read(&names->mounts);
	names->nodes = HASH_MAP_OF(struct node, id);
	return names;
}

void cgroup_names_free(struct cgroup_names *names)
{
	if (!names)
		return;
	for (size_t i = 0; i < names->nodes.count; i++)
		free(((struct node *)names->nodes.items[i])->path);
	hash_map_release(&names->nodes);
	cgroup_mounts_release(&names->mounts);
	free(names);
}

static const char *without_root(const char *path)
{
	return strcmp(path, "/") ? path : "";
}

/* The path of the cgroup at the top of the mount. Above our namespace's root, it has none. */
static const char *top_of(const struct cgroup_mount *mount)
{
	return strncmp(mount->root, "/..", 3) ? mount->root : "";
}

static bool directory_in(const struct cgroup_mount *mount, const char *path,
			 char directory[PATH_MAX])
{
	size_t length = strlen(top_of(mount));

	return !strncmp(path, top_of(mount), length) &&
	       snprintf(directory, PATH_MAX, "%s%s", mount->directory, path + length) < PATH_MAX;
}

/* The node has its path. `parent` may be NULL. */
static void note_maker(struct node *node, const struct node *parent, bool is_a_user)
{
	node->roots_length = parent && parent->path ? parent->roots_length : SIZE_MAX;
	if (is_a_user)
		node->roots_length =
			MIN(node->roots_length, (size_t)(strrchr(node->path, '/') - node->path));
}

/* `parent` is NULL for the top of the mount. */
static void note_found(struct walk *walk, const struct node *parent, const char *name,
		       const struct stat *status)
{
	uint64_t id = status->st_ino | walk->tag;
	struct node *node = hash_map_find_or_add(&walk->names->nodes, &id);

	if (!node)
		return;
	if (!node->path &&
	    asprintf(&node->path, "%s/%s", parent ? without_root(parent->path) : "", name) < 0) {
		node->path = NULL;
		return;
	}
	node->parent = parent ? parent->id : 0;
	node->is_delegated = status->st_uid || status->st_mode & S_IWOTH ||
			     (status->st_gid && status->st_mode & S_IWGRP);
	note_maker(node, parent, parent && parent->is_delegated);
	node->walk = walk->names->walks;
	node->used = ++walk->names->uses;
	walk->names->live++;
	/* A directory has two links and one for each child, so a leaf's files are never listed. */
	if (status->st_nlink > 2)
		(void)vector_push(&walk->parents, node);
}

static void list_children(struct walk *walk, const struct node *parent)
{
	const struct dirent *entry;
	char directory[PATH_MAX];
	struct stat status;
	DIR *list;

	list = directory_in(walk->mount, parent->path, directory) ? opendir(directory) : NULL;
	if (!list)
		return;
	while ((entry = readdir(list)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
		    strcmp(entry->d_name, "..") &&
		    !fstatat(dirfd(list), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
		    status.st_dev == walk->mount->device)
			note_found(walk, parent, entry->d_name, &status);
	closedir(list);
}

static void walk_hierarchy(struct cgroup_names *names, enum hierarchy hierarchy)
{
	struct walk walk = { .names = names,
			     .mount = cgroup_mount_of(&names->mounts, hierarchy),
			     .tag = hierarchy == HIERARCHY_V2 ? 0 : CGROUP_ID_V1 };
	struct stat status;

	if (!walk.mount || stat(walk.mount->directory, &status))
		return;
	note_found(&walk, NULL, top_of(walk.mount) + (*top_of(walk.mount) == '/'), &status);
	for (size_t i = 0; i < walk.parents.count; i++)
		list_children(&walk, walk.parents.items[i]);
	free(walk.parents.items);
}

void cgroup_names_walk(struct cgroup_names *names)
{
	uint64_t now_ns = monotonic_ns(), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	names->walks++;
	names->live = 0;
	for (enum hierarchy i = 0; i < HIERARCHIES; i++)
		walk_hierarchy(names, i);
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	names->next_walk_ns = MAX(names->next_walk_ns, now_ns - MIN(now_ns, WALK_CREDIT_NS)) +
			      WALK_SHARE * cpu_ns;
}

/* NULL without memory. */
static struct node *look_up(struct cgroup_names *names, uint64_t id)
{
	struct node *node = hash_map_find_or_add(&names->nodes, &id);

	if (!node)
		return NULL;
	if (!node->used)
		node->walk = names->walks;
	/* If a walk that began after the first question did not find it, none will. */
	if (!node->path && node->walk == names->walks && monotonic_ns() >= names->next_walk_ns)
		cgroup_names_walk(names);
	node->used = ++names->uses;
	return node;
}

const char *cgroup_path(struct cgroup_names *names, uint64_t id)
{
	const struct node *node;

	/* Whether or not the hierarchy is mounted. */
	if ((id & ~CGROUP_ID_V1) == CGROUP_ROOT_ID)
		return "/";
	node = id ? look_up(names, id) : NULL;
	return node ? node->path : NULL;
}

const char *cgroup_name(struct cgroup_names *names, uint64_t id)
{
	const char *path = cgroup_path(names, id);
	struct node *node = path ? NULL : hash_map_find(&names->nodes, &id);

	if (!node)
		return path ? path : "(cgroup unknown)";
	snprintf(node->number, sizeof(node->number), "(cgroup %" PRIu64 ")",
		 (uint64_t)(id & ~CGROUP_ID_V1));
	return node->number;
}

size_t cgroup_roots_length(const struct cgroup_names *names, uint64_t id)
{
	const struct node *node = hash_map_find(&names->nodes, &id);

	return node && node->path ? node->roots_length : SIZE_MAX;
}

uint64_t cgroup_parent(struct cgroup_names *names, uint64_t id)
{
	const struct node *node = id ? look_up(names, id) : NULL;

	return node ? node->parent : 0;
}

bool cgroup_directory(struct cgroup_names *names, uint64_t id, char directory[PATH_MAX])
{
	const struct cgroup_mount *mount = cgroup_mount_of(
		&names->mounts, id & CGROUP_ID_V1 ? HIERARCHY_V1_CPU : HIERARCHY_V2);
	const char *path = cgroup_path(names, id);

	return mount && path && directory_in(mount, path, directory);
}

bool cgroup_is_removed(struct cgroup_names *names, uint64_t id)
{
	char directory[PATH_MAX];
	struct stat status;

	if (!cgroup_directory(names, id, directory))
		return !cgroup_path(names, id);
	return stat(directory, &status) ? errno == ENOENT : status.st_ino != (id & ~CGROUP_ID_V1);
}

dev_t cgroup_names_device(const struct cgroup_names *names, enum hierarchy hierarchy)
{
	const struct cgroup_mount *mount = cgroup_mount_of(&names->mounts, hierarchy);

	return mount ? mount->device : 0;
}

void cgroup_names_add(struct cgroup_names *names, uint64_t id, uint64_t parent, const char *path,
		      uid_t maker)
{
	const struct node *above = hash_map_find(&names->nodes, &parent);
	struct node *node = hash_map_find_or_add(&names->nodes, &id);
	const char *name = strrchr(path, '/');

	if (!node || node->path || !name)
		return;
	/* Inside a cgroup namespace, the paths that we show do not start at the real root. */
	if (!above || !above->path)
		node->path = strdup(path);
	else if (asprintf(&node->path, "%s%s", without_root(above->path), name) < 0)
		node->path = NULL;
	if (node->path)
		note_maker(node, above, maker);
	node->parent = parent;
	node->walk = names->walks;
	node->used = ++names->uses;
}

void cgroup_names_visit(struct cgroup_names *names, void (*visit)(uint64_t id, void *arg),
			void *arg)
{
	uint64_t walk = names->walks;

	foreach_in_map (const struct node, node, &names->nodes)
		if (node->path && node->walk >= walk)
			visit(node->id, arg);
}

bool cgroup_is_cached(const struct cgroup_names *names, uint64_t id)
{
	return hash_map_find(&names->nodes, &id);
}

static int by_last_use(const void *left, const void *right)
{
	return COMPARE((*(struct node *const *)right)->used, (*(struct node *const *)left)->used);
}

static bool release_if_older(void *item, void *oldest_kept)
{
	struct node *node = item;

	if (node->used >= *(uint64_t *)oldest_kept)
		return false;
	free(node->path);
	return true;
}

bool cgroup_names_trim(struct cgroup_names *names)
{
	struct hash_map *nodes = &names->nodes;
	uint64_t oldest_kept;

	/* Waiting until there is as much to drop as to keep makes the cost constant for each id. */
	if (nodes->count < 2 * (names->live + REMOVED_KEPT))
		return false;
	/* A walk counts as a use, so the live cgroups sort first. */
	cgroup_names_walk(names);
	if (nodes->count <= names->live + REMOVED_KEPT)
		return false;
	qsort(nodes->items, nodes->count, sizeof(*nodes->items), by_last_use);
	oldest_kept = ((struct node *)nodes->items[names->live + REMOVED_KEPT - 1])->used;
	hash_map_remove_if(nodes, release_if_older, &oldest_kept);
	return true;
}
