/* The names of what the facts have only a number for: Unix sockets, kernel locks, system calls. */
#pragma once

#include "base/hash_map.h"
#include "explain/names.h"

struct labels {
	struct hash_map known;
	int stacks_fd; /* of the map lock_stacks */
};

struct labels labels_empty(int stacks_fd);
void labels_release(struct labels *labels);

/* `path` is as in a sockaddr_un. Returns 0 or -ENOMEM. */
int labels_add_path(struct labels *labels, uint64_t id, const char *path, size_t length);

/* For a namer, whose context is the labels. */
const char *labels_find(void *context, enum label_kind kind, uint64_t id);
