#include "symbols/modules.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "symbols/files.h"

#define BUCKETS 1024

struct module {
	struct module *next;
	uint64_t device;
	uint64_t inode;
	uint32_t generation;
	uint32_t failed_pid; /* another process may still lead us to the file */
	bool is_kept;
	struct image *image;
	char path[];
};

struct modules {
	struct module *buckets[BUCKETS];
};

struct modules *modules_new(void)
{
	return calloc(1, sizeof(struct modules));
}

void modules_free(struct modules *modules)
{
	if (!modules)
		return;
	modules_sweep(modules); /* which clears the marks of those that it keeps */
	modules_sweep(modules);
	free(modules);
}

int modules_get(struct modules *modules, const struct code_region *region, struct module **out)
{
	struct module **bucket = &modules->buckets[region->inode % BUCKETS];
	size_t path_size = strlen(region->path) + 1;

	*out = NULL;
	if (!region->inode && strcmp(region->path, MAPS_VDSO) != 0)
		return 0;
	for (struct module *known = *bucket; known; known = known->next) {
		if (known->inode == region->inode && known->device == region->device &&
		    known->generation == region->generation && !strcmp(known->path, region->path)) {
			*out = known;
			return 0;
		}
	}

	struct module *module = malloc(sizeof(*module) + path_size);

	if (!module)
		return -ENOMEM;
	*module = (struct module){
		.next = *bucket,
		.device = region->device,
		.inode = region->inode,
		.generation = region->generation,
	};
	memcpy(module->path, region->path, path_size);
	*bucket = module;
	*out = module;
	return 0;
}

void module_keep(struct module *module)
{
	module->is_kept = true;
}

void modules_sweep(struct modules *modules)
{
	for (size_t i = 0; i < BUCKETS; i++) {
		for (struct module **link = &modules->buckets[i]; *link;) {
			struct module *module = *link;

			if (module->is_kept) {
				module->is_kept = false;
				link = &module->next;
			} else {
				*link = module->next;
				image_free(module->image);
				free(module);
			}
		}
	}
}

const char *module_path(const struct module *module)
{
	return module->path;
}

bool module_is_vdso(const struct module *module)
{
	return !module->inode;
}

/*
 * The path may have been given to another file since, by an upgrade for one. Devices cannot be
 * compared: btrfs and overlayfs report one to stat() and another for a mapping.
 */
static int open_if_same(const struct module *module, int root, const char *path)
{
	int fd = files_open_regular(root, path);
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && status.st_ino == module->inode))
		return fd;
	close(fd);
	return -ESTALE;
}

static void open_file(struct module *module, uint32_t pid, const struct mapping *mapping)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/root", pid);

	int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
		 mapping->start, mapping->end);

	int fd = open_if_same(module, OWN_ROOT, path);

	if (fd < 0 && root >= 0)
		fd = open_if_same(module, root, module->path);
	if (fd < 0)
		fd = open_if_same(module, OWN_ROOT, module->path);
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
