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

/* Replaces the list with the ids that a BPF iterator writes, sorted and each once. */
int pids_list(struct pids *pids, const struct bpf_program *iterator, struct error *err);

/* The kernel ties a process's uprobe to its main thread, which need not outlive the others. */
bool pids_have_main_threads(const struct pids *pids);
