#include "symbols/changes.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "collect/perf_events.h"
#include "base/vector.h"

#define BUFFER_BYTES (256UL << 10) /* for each CPU: about 300 program starts */

struct buffer {
	int fd;
	struct perf_event_mmap_page *control;
};

struct changes {
	int epoll;
	VECTOR(struct buffer) buffers;
};

/* Each record ends with its time. */
struct record {
	struct perf_event_header header;
	uint32_t pid;
	uint32_t parent; /* in a fork; otherwise the thread */
	uint64_t start;	 /* the rest is that of a mapping */
	uint64_t length;
	uint64_t offset;
	uint32_t major;
	uint32_t minor;
	uint64_t inode;
	uint64_t generation;
	uint32_t protection;
	uint32_t flags;
	char path[PATH_MAX + 16];
};

static int open_buffer(struct changes *changes, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.watermark = 1,
		.wakeup_watermark = BUFFER_BYTES / 4,
	};
	int fd = perf_open(&attr, -1, cpu);
	struct epoll_event readable = { .events = EPOLLIN };

	if (fd < 0)
		return fd == -ENODEV ? 0 : fd; /* the CPU is offline */

	struct buffer buffer = {
		.fd = fd,
		.control = mmap(NULL, getpagesize() + BUFFER_BYTES, PROT_READ | PROT_WRITE,
				MAP_SHARED, fd, 0),
	};

	if (buffer.control != MAP_FAILED &&
	    !epoll_ctl(changes->epoll, EPOLL_CTL_ADD, fd, &readable) &&
	    vector_push(&changes->buffers, buffer))
		return 0;

	int status = -errno;

	if (buffer.control != MAP_FAILED)
		munmap(buffer.control, getpagesize() + BUFFER_BYTES);
	close(fd);
	return status;
}

int changes_open(struct changes **out)
{
	struct changes *changes = calloc(1, sizeof(*changes));
	int cpus = get_nprocs_conf();

	if (!changes)
		return -ENOMEM;
	changes->epoll = epoll_create1(EPOLL_CLOEXEC);

	int status = changes->epoll < 0 ? -errno : 0;

	for (int cpu = 0; !status && cpu < cpus; cpu++)
		status = open_buffer(changes, cpu);
	if (status) {
		changes_close(changes);
		return status;
	}
	*out = changes;
	return 0;
}

void changes_close(struct changes *changes)
{
	if (!changes)
		return;
	foreach (buffer, &changes->buffers) {
		munmap(buffer->control, getpagesize() + BUFFER_BYTES);
		close(buffer->fd);
	}
	if (changes->epoll >= 0)
		close(changes->epoll);
	free(changes->buffers.items);
	free(changes);
}

int changes_fd(const struct changes *changes)
{
	return changes->epoll;
}

/* Copies from `skip` bytes into the oldest record, which may wrap around the buffer's end. */
static void peek(const struct buffer *buffer, size_t skip, void *out, size_t size)
{
	const char *data = (const char *)buffer->control + buffer->control->data_offset;
	size_t at = (buffer->control->data_tail + skip) % BUFFER_BYTES;
	size_t first = MIN(size, BUFFER_BYTES - at);

	memcpy(out, data + at, first);
	memcpy((char *)out + first, data, size - first);
}

static uint64_t oldest_time(const struct buffer *buffer)
{
	struct perf_event_header header;
	uint64_t time_ns;

	if (__atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE) ==
	    buffer->control->data_tail)
		return UINT64_MAX;
	peek(buffer, 0, &header, sizeof(header));
	peek(buffer, header.size - sizeof(time_ns), &time_ns, sizeof(time_ns));
	return time_ns;
}

static void take(const struct buffer *buffer, struct record *record)
{
	peek(buffer, 0, &record->header, sizeof(record->header));
	peek(buffer, 0, record, MIN(record->header.size, sizeof(*record)));
	__atomic_store_n(&buffer->control->data_tail,
			 buffer->control->data_tail + record->header.size, __ATOMIC_RELEASE);
}

/* False for what changes no address space: a new thread, a rename, an exit. */
static bool decode(struct record *record, struct change *change)
{
	change->pid = record->pid;
	switch (record->header.type) {
	case PERF_RECORD_MMAP2:
		maps_trim_deleted(record->path);
		change->kind = CHANGE_MAP;
		change->region = (struct code_region){
			.start = record->start,
			.end = record->start + record->length,
			.offset = record->inode ? record->offset : 0,
			.device = makedev(record->major, record->minor),
			.inode = record->inode,
			.generation = record->generation,
			.path = record->path,
		};
		return record->pid != 0; /* 0 is outside our pid namespace */
	case PERF_RECORD_FORK:
		change->kind = CHANGE_FORK;
		change->parent = record->parent;
		return record->pid && record->pid != record->parent;
	case PERF_RECORD_COMM:
		change->kind = CHANGE_EXEC;
		return record->pid && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC);
	case PERF_RECORD_LOST:
		change->kind = CHANGE_LOST;
		return true;
	default:
		return false;
	}
}

int changes_drain(struct changes *changes, uint64_t until_ns,
		  int (*apply)(const struct change *change, void *context), void *context)
{
	struct record record = { 0 };
	int status = 0;

	while (!status) {
		const struct buffer *oldest = NULL;
		struct change change = { .time_ns = until_ns };

		foreach (buffer, &changes->buffers) {
			uint64_t time_ns = oldest_time(buffer);

			if (time_ns < change.time_ns) {
				change.time_ns = time_ns;
				oldest = buffer;
			}
		}
		if (!oldest)
			break;
		take(oldest, &record);
		if (decode(&record, &change))
			status = apply(&change, context);
	}
	return status;
}
