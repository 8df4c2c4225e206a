/* A list of process or thread ids. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

struct bpf_program;

struct pids {
	uint32_t *items;
	size_t count;
	size_t capacity;
};

static inline int pids_compare(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Adds ids, and leaves the list sorted with each once. Returns 0 or -ENOMEM. */
int pids_add(struct pids *pids, const uint32_t *ids, size_t count);

/* Replaces the list with the ids that a BPF iterator writes, sorted and each once. */
int pids_list(struct pids *pids, const struct bpf_program *iterator, struct error *err);
