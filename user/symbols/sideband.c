#include "symbols/sideband.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "sys/perf_events.h"
#include "base/vector.h"

#define BUFFER_BYTES (256UL << 10) /* for each CPU: about 300 program starts */

struct buffer {
	int fd;
	struct perf_event_mmap_page *control; /* NULL while its CPU is offline */
	ino_t hotplug_id;		      /* see hotplug_id() */
};

struct sideband {
	int epoll;
	VECTOR(struct buffer) buffers; /* by CPU */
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

/* 0 while the CPU is off. It differs each time it comes online, as the directory is made anew. */
static ino_t hotplug_id(size_t cpu)
{
	struct stat directory;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%zu/topology", cpu);
	return stat(path, &directory) ? 0 : directory.st_ino;
}

static void close_buffer(struct buffer *buffer)
{
	if (buffer->control)
		munmap(buffer->control, getpagesize() + BUFFER_BYTES);
	close_if_open(buffer->fd);
	buffer->control = NULL;
	buffer->fd = -1;
}

static int open_buffer(struct sideband *sideband, size_t cpu)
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
	struct buffer *buffer = &sideband->buffers.items[cpu];
	void *control;
	int result;

	buffer->hotplug_id = hotplug_id(cpu);
	buffer->fd = perf_open(&attr, -1, (int)cpu);
	if (buffer->fd < 0)
		return buffer->fd == -ENODEV ? 0 : buffer->fd; /* the CPU is offline */
	control = mmap(NULL, getpagesize() + BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
		       buffer->fd, 0);
	buffer->control = control == MAP_FAILED ? NULL : control;
	if (buffer->control && !epoll_ctl(sideband->epoll, EPOLL_CTL_ADD, buffer->fd,
					  &(struct epoll_event){ .events = EPOLLIN }))
		return 0;
	result = -errno;
	close_buffer(buffer);
	return result;
}

int sideband_open(struct sideband **out)
{
	struct sideband *sideband = calloc(1, sizeof(*sideband));
	int cpus = get_nprocs_conf();

	if (!sideband)
		return -ENOMEM;
	sideband->epoll = epoll_create1(EPOLL_CLOEXEC);

	int result = sideband->epoll < 0 ? -errno : 0;

	for (int cpu = 0; !result && cpu < cpus; cpu++)
		result = vector_push(&sideband->buffers, (struct buffer){ .fd = -1 })
				 ? open_buffer(sideband, cpu)
				 : -ENOMEM;
	if (result) {
		sideband_close(sideband);
		return result;
	}
	*out = sideband;
	return 0;
}

void sideband_close(struct sideband *sideband)
{
	if (!sideband)
		return;
	foreach (buffer, &sideband->buffers)
		close_buffer(buffer);
	close_if_open(sideband->epoll);
	free(sideband->buffers.items);
	free(sideband);
}

int sideband_fd(const struct sideband *sideband)
{
	return sideband->epoll;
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

	if (!buffer->control || __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE) ==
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
static bool decode(struct record *record, struct sideband_event *event)
{
	event->pid = record->pid;
	switch (record->header.type) {
	case PERF_RECORD_MMAP2:
		maps_trim_deleted(record->path);
		event->kind = SIDEBAND_MAP;
		event->region = (struct code_region){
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
		event->kind = SIDEBAND_FORK;
		event->parent = record->parent;
		return record->pid && record->pid != record->parent;
	case PERF_RECORD_COMM:
		event->kind = SIDEBAND_EXEC;
		return record->pid && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC);
	case PERF_RECORD_LOST:
		event->kind = SIDEBAND_LOST;
		return true;
	default:
		return false;
	}
}

/* A CPU that goes offline loses its perf events for good. */
bool sideband_follow_cpus(struct sideband *sideband)
{
	bool missed = false;

	for (size_t cpu = 0; cpu < sideband->buffers.count; cpu++) {
		struct buffer *buffer = &sideband->buffers.items[cpu];

		if (hotplug_id(cpu) == buffer->hotplug_id)
			continue;
		missed |= oldest_time(buffer) != UINT64_MAX;
		close_buffer(buffer);
		missed |= open_buffer(sideband, cpu) || buffer->control;
	}
	return missed;
}

int sideband_drain(struct sideband *sideband, uint64_t until_ns,
		   int (*apply)(const struct sideband_event *event, void *context), void *context)
{
	struct record record = { 0 };
	int result = 0;

	while (!result) {
		const struct buffer *oldest = NULL;
		struct sideband_event event = { .time_ns = until_ns };

		foreach (buffer, &sideband->buffers) {
			uint64_t time_ns = oldest_time(buffer);

			if (time_ns < event.time_ns) {
				event.time_ns = time_ns;
				oldest = buffer;
			}
		}
		if (!oldest)
			break;
		take(oldest, &record);
		if (decode(&record, &event))
			result = apply(&event, context);
	}
	return result;
}
