/* The names of pods and containers, from the directories that the kubelet keeps for their logs. */
#pragma once

#include <stdint.h>

#include "sys/workload_paths.h"

struct container_names;

/* `host_root` is where the host's files are mounted, or NULL. Returns NULL without memory. */
struct container_names *container_names_new(const char *host_root);
void container_names_free(struct container_names *names); /* accepts NULL */

/* Lists the directories again if they have changed. Returns a number that grows when it does. */
uint64_t container_names_update(struct container_names *names);

/* By a container's id or a pod's UID; NULL if it has no name. It holds until the next update. */
const struct log_name *container_names_find(const struct container_names *names,
					    const char id[WORKLOAD_ID_SIZE]);

/* The same for a container of `pod` whose names are so long that its log has only part of `id`. */
const struct log_name *container_names_find_cut(const struct container_names *names,
						const char id[WORKLOAD_ID_SIZE],
						const struct log_name *pod);
