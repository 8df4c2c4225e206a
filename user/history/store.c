/*
 * Each batch of lines is a whole gzip stream, appended with one write. So a file is valid gzip at
 * every moment between two writes, and damage costs only the batches that it touches.
 */
#include "history/store.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/gzip.h"
#include "base/units.h"
#include "history/files.h"
#include "sys/directory.h"

#define FILE_MAX_SIZE (UINT64_C(4) << 20)
#define NOT_COUNTED UINT64_MAX

enum {
	BLOCK_BYTES = 4096,
	ENTRY_BYTES = 128, /* what a name may add to the directory itself */
	PARTS = 16,	   /* one such part of the size is a file of lines, and is freed at once */
};

struct store {
	int dir_fd;
	uint64_t max_size;
	uint64_t used; /* never less than the truth; counted again when it nears max_size */
	int fd;	       /* of the file of lines that grows */
	uint64_t file_size;
	uint64_t file_begun_ns;
};

struct store *store_new(int dir_fd, uint64_t max_size)
{
	struct store *store = malloc(sizeof(*store));

	if (store)
		*store = (struct store){ dir_fd, max_size, NOT_COUNTED, .fd = -1 };
	return store;
}

static void end_file(struct store *store)
{
	close_if_open(store->fd);
	store->fd = -1;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	end_file(store);
	free(store);
}

static uint64_t space_of(uint64_t size)
{
	return roundup(size, BLOCK_BYTES) + ENTRY_BYTES;
}

static int oldest_first(const void *a, const void *b)
{
	const struct history_file *x = a, *y = b;

	return x->changed_ns == y->changed_ns ? COMPARE(x->begun_ns, y->begun_ns)
					      : COMPARE(x->changed_ns, y->changed_ns);
}

/* Files that somebody else has named are neither counted nor removed. */
static uint64_t space_of_files(const history_files *files, bool only_traces)
{
	uint64_t space = 0;

	foreach (file, files)
		if (file->begun_ns && (file->is_trace || !only_traces))
			space += space_of(file->size);
	return space;
}

/* Removes the oldest files until that much is freed, or none is left. Returns what was freed. */
static uint64_t remove_oldest(int dir_fd, history_files *files, bool only_traces, uint64_t wanted)
{
	uint64_t freed = 0;

	foreach (file, files) {
		if (freed >= wanted || !file->begun_ns || (only_traces && !file->is_trace) ||
		    (unlinkat(dir_fd, file->name, 0) && errno != ENOENT))
			continue;
		freed += space_of(file->size);
		file->begun_ns = 0;
	}
	return freed;
}

static uint64_t excess(uint64_t value, uint64_t limit)
{
	return value - MIN(value, limit);
}

/* Traces are large, so those beyond half of the size go first: a bad hour must not erase a week. */
static void trim(struct store *store, history_files *files, uint64_t wanted, bool for_trace)
{
	uint64_t target = store->max_size - store->max_size / PARTS - wanted;
	uint64_t traces = space_of_files(files, true) + (for_trace ? wanted : 0);

	vector_sort(files, oldest_first);
	store->used -= remove_oldest(
		store->dir_fd, files, true,
		MIN(excess(traces, store->max_size / 2), excess(store->used, target)));
	store->used -= remove_oldest(store->dir_fd, files, false, excess(store->used, target));
}

/* Makes room for `size` more bytes, in a new file or an old one. */
static int make_room(struct store *store, uint64_t size, bool for_trace)
{
	uint64_t wanted = space_of(size), limit = store->max_size - wanted;
	history_files files = { 0 };
	struct stat directory;
	int result;

	if (size > store->max_size / 4)
		return -EMSGSIZE;
	if (store->used <= limit)
		return 0;
	if (fstat(store->dir_fd, &directory))
		return -errno;
	result = history_list(store->dir_fd, LIST_KEPT, &files);
	if (!result)
		store->used = directory.st_size + BLOCK_BYTES + space_of_files(&files, false);
	if (!result && store->used > limit)
		trim(store, &files, wanted, for_trace);
	free(files.items);
	return result || store->used <= limit ? result : -EDQUOT;
}

/* Also true of a file that somebody has removed or cut, and after the clock was set back. */
static bool needs_new_file(const struct store *store, uint64_t realtime_ns)
{
	struct stat status;

	return store->fd < 0 || fstat(store->fd, &status) || !status.st_nlink ||
	       (uint64_t)status.st_size != store->file_size ||
	       store->file_size >= MIN(store->max_size / PARTS, FILE_MAX_SIZE) ||
	       realtime_ns - store->file_begun_ns >= FILE_MAX_AGE_NS;
}

static int begin_file(struct store *store, uint64_t realtime_ns)
{
	int fd;

	end_file(store);
	store->file_begun_ns = realtime_ns;
	while ((fd = directory_create_file(
			store->dir_fd, history_name_at(realtime_ns, LINES_SUFFIX).text)) == -EEXIST)
		realtime_ns += NS_PER_MS;
	if (fd < 0)
		return fd;
	store->fd = fd;
	store->file_size = 0;
	store->used += space_of(0);
	return 0;
}

static int append(struct store *store, const void *packed, size_t size, uint64_t realtime_ns)
{
	int result = make_room(store, size, false);

	if (!result && needs_new_file(store, realtime_ns))
		result = begin_file(store, realtime_ns);
	if (result)
		return result;
	store->used += space_of(store->file_size + size) - space_of(store->file_size);
	result = write_at(store->fd, packed, size, store->file_size);
	if (!result)
		store->file_size += size;
	else if (ftruncate(store->fd, (off_t)store->file_size))
		end_file(store);
	return result;
}

int store_add_lines(struct store *store, const char *text, size_t size, uint64_t realtime_ns)
{
	char *packed = gzip_compress(text, &size, Z_DEFAULT_COMPRESSION);
	int result = packed ? append(store, packed, size, realtime_ns) : -ENOMEM;

	free(packed);
	return result;
}

int store_add_trace(struct store *store, const char *bytes, size_t size, uint64_t realtime_ns)
{
	int result = make_room(store, size, true);

	if (result)
		return result;
	store->used += space_of(size);
	return history_save_trace(store->dir_fd, bytes, size, realtime_ns);
}
