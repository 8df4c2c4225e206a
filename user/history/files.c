#include "history/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "sys/directory.h"

#define NAME_FORMAT "%Y%m%dT%H%M%S."
#define UNFINISHED_SUFFIX TRACE_SUFFIX ".part"

struct history_name history_name_at(uint64_t realtime_ns, const char *suffix)
{
	time_t seconds = (time_t)(realtime_ns / NS_PER_S);
	struct history_name name;
	struct tm utc;
	size_t length =
		strftime(name.text, sizeof(name.text), NAME_FORMAT, gmtime_r(&seconds, &utc));

	snprintf(name.text + length, sizeof(name.text) - length, "%03uZ%s",
		 (unsigned int)(realtime_ns % NS_PER_S / NS_PER_MS), suffix);
	return name;
}

/* The time from which history_name_at() would make this name, or 0. */
static uint64_t time_of_name(const char *name, const char *suffix)
{
	struct tm utc = { 0 };
	const char *rest = strptime(name, NAME_FORMAT, &utc);
	uint64_t ns;

	if (!rest)
		return 0;
	ns = (uint64_t)timegm(&utc) * NS_PER_S + strtoul(rest, NULL, 10) * NS_PER_MS;
	return strcmp(name, history_name_at(ns, suffix).text) ? 0 : ns;
}

/* The suffix that serve would have given the file, or NULL if it is not to be listed. */
static const char *suffix_of(const char *name, enum history_listing listing)
{
	static const char *const suffixes[] = { LINES_SUFFIX, TRACE_SUFFIX, UNFINISHED_SUFFIX };

	if (listing == LIST_ALL_LINES)
		return *name != '.' && strstr(name, ".jsonl") ? LINES_SUFFIX : NULL;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (length_before(name, suffixes[i]))
			return suffixes[i];
	return NULL;
}

static int add_file(int dir_fd, const char *name, enum history_listing listing,
		    history_files *files)
{
	const char *suffix = suffix_of(name, listing);
	struct history_file file = { .is_trace = suffix && strcmp(suffix, LINES_SUFFIX) };
	struct stat status;

	if (!suffix)
		return 0;
	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : -errno;
	/* A reader names the links that it does not follow. */
	if (!S_ISREG(status.st_mode) && !(S_ISLNK(status.st_mode) && listing == LIST_ALL_LINES))
		return 0;
	snprintf(file.name, sizeof(file.name), "%s", name);
	file.begun_ns = time_of_name(name, suffix);
	file.changed_ns = (uint64_t)status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	file.size = status.st_size;
	return vector_push(files, file) ? 0 : -ENOMEM;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct history_file *)a)->name,
		      ((const struct history_file *)b)->name);
}

int history_list(int dir_fd, enum history_listing listing, history_files *files)
{
	int fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = 0;
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!directory) {
		result = -errno;
		close_if_open(fd);
		return result;
	}
	while (!result && (entry = readdir(directory)))
		result = add_file(dir_fd, entry->d_name, listing, files);
	closedir(directory);
	vector_sort(files, by_name);
	return result;
}

int write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t length =
			pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));

		if (length < 0)
			return -errno;
		done += length;
	}
	return 0;
}

int history_save_trace(int dir_fd, const char *bytes, size_t size, uint64_t realtime_ns)
{
	struct history_name unfinished = history_name_at(realtime_ns, UNFINISHED_SUFFIX);
	int fd = directory_create_file(dir_fd, unfinished.text), result;

	if (fd < 0)
		return fd;
	result = write_at(fd, bytes, size, 0);
	if (close(fd) && !result)
		result = -errno;
	if (!result && renameat(dir_fd, unfinished.text, dir_fd,
				history_name_at(realtime_ns, TRACE_SUFFIX).text))
		result = -errno;
	if (result)
		unlinkat(dir_fd, unfinished.text, 0);
	return result;
}
