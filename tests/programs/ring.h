/* Just enough of io_uring for one thread, so that the tests need no liburing. */
#pragma once

#include <errno.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "programs/common.h"

enum {
	RING_ENTRIES = 64
};

struct ring {
	int fd;
	unsigned unsubmitted;
	struct io_uring_params params;
	char *queues;
	struct io_uring_sqe *entries;
};

static inline void *ring_map(const struct ring *ring, size_t size, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, offset);

	must(memory != MAP_FAILED, "mmap");
	return memory;
}

static inline unsigned *ring_word(const struct ring *ring, unsigned offset)
{
	return (unsigned *)(ring->queues + offset);
}

static inline void ring_open(struct ring *ring)
{
	*ring = (struct ring){ 0 };
	ring->fd = syscall(SYS_io_uring_setup, RING_ENTRIES, &ring->params);
	must(ring->fd >= 0, "io_uring_setup");
	/* Since Linux 5.4 one mapping holds both queues, and the array of indices ends it. */
	ring->queues = ring_map(ring, ring->params.sq_off.array + RING_ENTRIES * sizeof(unsigned),
				IORING_OFF_SQ_RING);
	ring->entries = ring_map(ring, RING_ENTRIES * sizeof(*ring->entries), IORING_OFF_SQES);
}

/* The next ring_wait() submits it. */
static inline void ring_add(struct ring *ring, int opcode, int fd, const void *bytes, size_t length)
{
	unsigned *tail = ring_word(ring, ring->params.sq_off.tail), slot = *tail % RING_ENTRIES;

	ring->entries[slot] = (struct io_uring_sqe){ .opcode = opcode,
						     .fd = fd,
						     .addr = (uintptr_t)bytes,
						     .len = length,
						     .user_data = (uint64_t)opcode << 32 | fd };
	ring_word(ring, ring->params.sq_off.array)[slot] = slot;
	__atomic_store_n(tail, *tail + 1, __ATOMIC_RELEASE);
	ring->unsubmitted++;
}

struct completion {
	int opcode, fd, result;
};

static inline struct completion ring_wait(struct ring *ring)
{
	const struct io_cqring_offsets *at = &ring->params.cq_off;
	const struct io_uring_cqe *all = (struct io_uring_cqe *)(ring->queues + at->cqes);
	unsigned *head = ring_word(ring, at->head);
	struct io_uring_cqe done;

	while (ring->unsubmitted ||
	       *head == __atomic_load_n(ring_word(ring, at->tail), __ATOMIC_ACQUIRE)) {
		long taken = syscall(SYS_io_uring_enter, ring->fd, ring->unsubmitted, 1,
				     IORING_ENTER_GETEVENTS, NULL, 0);

		must(taken >= 0 || errno == EINTR, "io_uring_enter");
		ring->unsubmitted -= taken > 0 ? taken : 0;
	}
	done = all[*head % ring->params.cq_entries];
	__atomic_store_n(head, *head + 1, __ATOMIC_RELEASE);
	return (struct completion){ (int)(done.user_data >> 32), (int)done.user_data, done.res };
}
