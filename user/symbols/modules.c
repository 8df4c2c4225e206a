#include "symbols/modules.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash_map.h"
#include "symbols/files.h"

struct module_key {
	uint64_t device;
	uint64_t inode;
	uint64_t generation;
	const char *path;
};

struct module {
	struct module_key key; /* it owns the path */
	uint32_t failed_pid;   /* another process may still lead us to the file */
	bool is_kept;
	struct image *image;
};

struct modules {
	struct hash_map by_file;
};

static uint64_t hash_module(const void *key)
{
	return hash_bytes(key, offsetof(struct module_key, path));
}

static bool same_module(const void *left, const void *right)
{
	const struct module_key *a = left;
	const struct module_key *b = right;

	return a->inode == b->inode && a->device == b->device && a->generation == b->generation &&
	       !strcmp(a->path, b->path);
}

struct modules *modules_new(void)
{
	static const struct hash_key_ops ops = { hash_module, same_module };
	struct modules *modules = malloc(sizeof(*modules));

	if (modules)
		modules->by_file = HASH_MAP_WITH(struct module, key, &ops);
	return modules;
}

static void release_module(struct module *module)
{
	image_free(module->image);
	free((void *)module->key.path);
}

void modules_free(struct modules *modules)
{
	if (!modules)
		return;
	for (size_t i = 0; i < modules->by_file.count; i++)
		release_module(modules->by_file.items[i]);
	hash_map_release(&modules->by_file);
	free(modules);
}

int modules_get(struct modules *modules, const struct code_region *region, struct module **out)
{
	struct module_key key = { region->device, region->inode, region->generation, region->path };

	*out = hash_map_find(&modules->by_file, &key);
	if (*out || (!region->inode && strcmp(region->path, MAPS_VDSO) != 0))
		return 0;

	char *path = strdup(region->path);

	key.path = path;
	*out = path ? hash_map_find_or_add(&modules->by_file, &key) : NULL;
	if (*out)
		return 0;
	free(path);
	return -ENOMEM;
}

void module_keep(struct module *module)
{
	module->is_kept = true;
}

static bool release_unless_kept(void *item, void *context __attribute__((unused)))
{
	struct module *module = item;
	bool is_unused = !module->is_kept;

	module->is_kept = false;
	if (is_unused)
		release_module(module);
	return is_unused;
}

void modules_sweep(struct modules *modules)
{
	hash_map_remove_if(&modules->by_file, release_unless_kept, NULL);
}

const char *module_path(const struct module *module)
{
	return module->key.path;
}

bool module_is_vdso(const struct module *module)
{
	return !module->key.inode;
}

/*
 * The path may have been given to another file since, by an upgrade for one. Devices cannot be
 * compared: btrfs and overlayfs report one to stat() and another for a mapping.
 */
static int open_if_same(const struct module *module, int root, const char *path)
{
	int fd = files_open_regular(root, path);
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && status.st_ino == module->key.inode))
		return fd;
	close(fd);
	return -ESTALE;
}

static void open_file(struct module *module, uint32_t pid, const struct mapping *mapping)
{
	int root = files_open_root(pid);
	char path[96];

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
		 mapping->start, mapping->end);

	int fd = open_if_same(module, OWN_ROOT, path);

	if (fd < 0 && root >= 0)
		fd = open_if_same(module, root, module->key.path);
	if (fd < 0)
		fd = open_if_same(module, OWN_ROOT, module->key.path);
	if (fd >= 0)
		image_open(fd, root >= 0 ? root : OWN_ROOT, &module->image);
	close_if_open(root);
}

struct image *module_image(uint32_t pid, const struct mapping *mapping)
{
	struct module *module = mapping->module;

	if (module->image || module->failed_pid == pid)
		return module->image;
	if (module_is_vdso(module))
		image_open_vdso(&module->image);
	else
		open_file(module, pid, mapping);
	if (!module->image)
		module->failed_pid = pid;
	return module->image;
}
