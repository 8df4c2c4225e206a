/* What systemd, the kubelet and container runtimes say in the names of cgroups and logs. Pure. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/workload.h"

enum {
	CONTAINER_ID_DIGITS = 64,
	SHORT_ID_DIGITS = 12,
	FEWEST_CUT_ID_DIGITS = 4, /* of an id in the name of a log */
	WORKLOAD_ID_SIZE = 72,	  /* a container's id or a pod's UID, padded with zeros */
};

/*
 * Each is the innermost of its kind, and empty if there is none. A tenant is a guest or a user's
 * service manager. It names the cgroups below it as it likes, so their names start with its own.
 */
struct cgroup_owners {
	char tenant[WORKLOAD_NAME_BYTES];
	char guest[WORKLOAD_NAME_BYTES]; /* RUNTIME:NAME */
	char unit[WORKLOAD_NAME_BYTES];
	char service[WORKLOAD_NAME_BYTES]; /* a user's manager does not stand for its scopes */
	char pod_uid[WORKLOAD_ID_SIZE];
	char container_id[WORKLOAD_ID_SIZE];
	size_t host_length; /* of the path above any container, tenant or user; else SIZE_MAX */
	bool container_has_a_name; /* that of the service or the guest */
};

/* The cgroups below the first `roots_length` bytes were made by a user; SIZE_MAX for none. */
void cgroup_path_owners(const char *path, size_t roots_length, struct cgroup_owners *owners);

/* How deep a cgroup other than the root lies. */
int cgroup_path_level(const char *path);

/* Whether the cgroup lies in a container or a guest. */
bool cgroup_path_is_contained(const char *path);

/* The guest's name without its runtime. A guest inside a tenant keeps all of its name. */
const char *guest_short_name(const struct cgroup_owners *owners);

/* Adds ".service" to a name that has no type, as systemctl does. False if it can be no unit's. */
bool unit_name_complete(const char *name, char unit[WORKLOAD_NAME_BYTES]);

/* Where a name fits both, it means the host's. */
enum name_fit {
	FITS_NOTHING,
	FITS_A_TENANTS,
	FITS_THE_HOSTS, /* or a tenant's, with the tenant named */
};

/* Whether the cgroup is the unit's, or below it. */
enum name_fit unit_fit(const char *path, const struct cgroup_owners *owners, const char *unit);

/* By its name or its guest's, and not by an id. */
bool container_is_called(const struct workload *workload, const struct cgroup_owners *owners,
			 const char *name);

enum workload_form {
	FORM_OF_PROCESS,
	FORM_OF_UNIT,
	FORM_OF_POD, /* with its container */
	FORM_OF_CONTAINER,
};

/* The name of a workload shows what it is. */
enum workload_form workload_form(const char *name);

struct bare_name {
	char text[sizeof(PROCESS_PREFIX) + COMM_SIZE];
};

/* The workload of a process that is in no service. `process` ends with a NUL. */
struct bare_name bare_workload_name(const char *process, bool is_in_root_cgroup);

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

/* An entry of /var/log/containers: POD_NAMESPACE_CONTAINER-ID.log. A long one's id is cut. */
bool container_log_parse(const char *entry, struct log_name *name);
