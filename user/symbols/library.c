#include "symbols/library.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "symbols/files.h"
#include "symbols/ld_so_cache.h"
#include "base/nearest.h"

#if defined(__x86_64__)
#define TRIPLET "x86_64-linux-gnu"
#else
#define TRIPLET "aarch64-linux-gnu"
#endif
#define LD_SO_DIRECTORIES "/lib/" TRIPLET ":/usr/lib/" TRIPLET ":/lib64:/usr/lib64:/lib:/usr/lib"

struct search {
	const char *name;
	const char *origin;	 /* the file whose directory $ORIGIN stands for */
	struct nearest *nearest; /* NULL when only the exact file name will do */
	char *path;
};

static bool has_stem(const char *file_name, const char *stem)
{
	size_t length = strlen(stem);

	if (strncmp(file_name, stem, length) != 0)
		return false;

	const char *rest = file_name + length;

	if (!*rest || (*rest == '.' && strstr(stem, ".so")))
		return true;
	if (rest[0] == '-' && isdigit((unsigned char)rest[1]))
		rest += strspn(rest, "-.0123456789") - 1;
	return !strcmp(rest, ".so") || !strncmp(rest, ".so.", 4);
}

bool library_is_named(const char *file_name, const char *name)
{
	return has_stem(file_name, name) ||
	       (!strncmp(file_name, "lib", 3) && has_stem(file_name + 3, name));
}

static int open_image(const char *path, struct image **out)
{
	int root = OWN_ROOT;
	int result = files_split_root(&path, &root);

	if (result)
		return result;

	int fd = files_open_regular(root, path);

	result = fd < 0 ? fd : image_open(fd, root, out);
	close_if_open(root);
	return result;
}

/* ld.so, too, passes over a linker script or a library for another machine. */
static bool is_loadable(const char *path)
{
	struct image *image = NULL;
	bool loadable = !open_image(path, &image);

	image_free(image);
	return loadable;
}

static bool consider(const struct search *search, const char *file_name, const char *path)
{
	if (search->nearest ? library_is_named(file_name, search->name)
			    : !strcmp(file_name, search->name))
		return snprintf(search->path, PATH_MAX, "%s", path) < PATH_MAX && is_loadable(path);
	if (search->nearest) {
		char stem[NEAREST_NAME_SIZE];
		const char *suffix = strstr(file_name, ".so");

		if (suffix && !strstr(search->name, ".so")) {
			snprintf(stem, sizeof(stem), "%.*s", (int)(suffix - file_name), file_name);
			file_name = stem;
		}
		if (suffix)
			nearest_offer(search->nearest, file_name);
	}
	return false;
}

static bool search_directory(const struct search *search, const char *directory)
{
	char path[PATH_MAX + NAME_MAX + 2];
	bool found = false;

	snprintf(path, sizeof(path), "%s/%s", directory, search->name);
	if (consider(search, search->name, path))
		return true;

	DIR *listing = search->nearest ? opendir(directory) : NULL;

	if (!listing)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(listing));) {
		snprintf(path, sizeof(path), "%s/%s", directory, entry->d_name);
		found = consider(search, entry->d_name, path);
	}
	closedir(listing);
	return found;
}

/* Takes the first directory off a list with colons. An empty entry means ".". */
static bool next_directory(const char **list, const char *origin, char directory[PATH_MAX])
{
	const char *entry = *list;
	int origin_length = 0;

	if (!entry)
		return false;

	const char *end = strchrnul(entry, ':');

	*list = *end ? end + 1 : NULL;
	if (origin && (!strncmp(entry, "$ORIGIN", 7) || !strncmp(entry, "${ORIGIN}", 9))) {
		entry += entry[1] == '{' ? 9 : 7;
		origin_length = (int)(basename(origin) - origin);
	}
	snprintf(directory, PATH_MAX, "%.*s%.*s", origin_length, origin ? origin : "",
		 (int)(end - entry), entry);
	if (!*directory)
		snprintf(directory, PATH_MAX, ".");
	return true;
}

static bool search_list(const struct search *search, const char *list)
{
	char directory[PATH_MAX];

	if (list && !*list)
		return false;
	while (next_directory(&list, search->origin, directory)) {
		if (search_directory(search, directory))
			return true;
	}
	return false;
}

static bool cpu_has_level(const char *level)
{
#if defined(__x86_64__)
	if (!strcmp(level, "x86-64-v2"))
		return __builtin_cpu_supports("sse4.2");
	if (!strcmp(level, "x86-64-v3"))
		return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
	if (!strcmp(level, "x86-64-v4"))
		return __builtin_cpu_supports("avx512vl");
#endif
	return !*level;
}

static bool search_cache(const struct search *search)
{
	int fd = files_open_regular(OWN_ROOT, "/etc/ld.so.cache");
	struct ld_so_cache_entry entry;
	char *cache = MAP_FAILED;
	struct stat status;
	bool found = false;

	if (fd < 0)
		return false;
	if (!fstat(fd, &status))
		cache = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (cache == MAP_FAILED)
		return false;
	for (size_t i = 0; !found && ld_so_cache_entry(cache, status.st_size, i, &entry); i++) {
		if (!entry.level || cpu_has_level(entry.level))
			found = consider(search, entry.name, entry.path);
	}
	munmap(cache, status.st_size);
	return found;
}

static bool search_as_ld_so(const struct search *search, const char *rpath, const char *runpath)
{
	return (!runpath && search_list(search, rpath)) ||
	       search_list(search, getenv("LD_LIBRARY_PATH")) || search_list(search, runpath) ||
	       search_cache(search) || search_list(search, LD_SO_DIRECTORIES);
}

bool library_find_needed(const char *needed, struct image *user, const char *user_path,
			 char path[PATH_MAX])
{
	const struct search search = { .name = needed, .origin = user_path, .path = path };

	if (strchr(needed, '/'))
		return snprintf(path, PATH_MAX, "%s", needed) < PATH_MAX;
	return search_as_ld_so(&search, image_dynamic_string(user, DT_RPATH, 0),
			       image_dynamic_string(user, DT_RUNPATH, 0));
}

int library_resolve(const char *name, char path[PATH_MAX], struct error *err)
{
	char phrase[NEAREST_PHRASE_SIZE];
	struct nearest nearest;
	const struct search search = { .name = name, .nearest = &nearest, .path = path };

	if (strchr(name, '/')) {
		/* Not realpath(), which would take /proc/PID/root for our own root. */
		snprintf(path, PATH_MAX, "%s", name);
		return 0;
	}
	nearest_init(&nearest, name);
	/* "curl" is the program; the library is "libcurl". */
	if (*name && !find_program(name, path) && is_loadable(path))
		return 0;
	if (*name && search_as_ld_so(&search, NULL, NULL))
		return 0;
	return error_input(err, "no library or program is named '%s'%s", name,
			   nearest.count ? nearest_phrase(&nearest, phrase) : "; give its path");
}

int library_open(const char *path, struct image **out, struct error *err)
{
	int result = open_image(path, out);

	if (result == -ENOEXEC)
		return error_input(
			err, "%s is not a 64-bit ELF program or library for this machine", path);
	if (result)
		return error_input(err, "cannot open %s: %s", path, strerror(-result));
	return 0;
}
