/* What systemd, the kubelet and container runtimes say in the names of cgroups and logs. Pure. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/workload.h"

enum {
	CONTAINER_ID_DIGITS = 64,
	SHORT_ID_DIGITS = 12,
	WORKLOAD_ID_SIZE = 72, /* a container's id or a pod's UID, padded with zeros */
};

/* Each is the innermost of its kind, and empty if there is none. */
struct cgroup_owners {
	char unit[NAME_MAX + 1];
	char service[NAME_MAX + 1]; /* a user's manager does not stand for the scopes in it */
	char pod_uid[WORKLOAD_ID_SIZE];
	char container_id[WORKLOAD_ID_SIZE];
};

void cgroup_path_owners(const char *path, struct cgroup_owners *owners);

/* Adds ".service" to a name that has no type, as systemctl does. False if it can be no unit's. */
bool unit_name_complete(const char *name, char unit[NAME_MAX + 1]);

/* Whether the cgroup is the unit's, or below it. */
bool cgroup_path_has_unit(const char *path, const char *unit);

/* `name` is [NAMESPACE/]NAME. */
bool pod_is_called(const struct workload *workload, const char *name);

bool could_start_container_id(const char *text, size_t fewest_digits);

struct log_name {
	char id[WORKLOAD_ID_SIZE]; /* of the container, or else of the pod */
	char namespace[NAME_MAX + 1];
	char pod[NAME_MAX + 1];
	char container[NAME_MAX + 1];
};

/* An entry of /var/log/pods: NAMESPACE_POD_UID. Both return false for any other name. */
bool pod_log_parse(const char *entry, struct log_name *name);

/* An entry of /var/log/containers: POD_NAMESPACE_CONTAINER-ID.log. */
bool container_log_parse(const char *entry, struct log_name *name);
