#include "sys/workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash_map.h"
#include "sys/container_names.h"
#include "types.h"

#define RETRY_NS (50 * NS_PER_MS) /* for names that have not appeared yet */
#define NAMES_DUE_NS (2 * NS_PER_S)

enum {
	MOST_PROCESS_NAMES = 16384
};

/* Never changed, since callers hold its strings: better names go in front of it. */
struct naming {
	struct naming *older;
	struct workload workload; /* its name is "" if the process gives it */
	char strings[];
};

struct owner {
	uint64_t cgroup;
	struct naming *naming;
	uint64_t version; /* of the containers' names that it was made from */
	uint64_t names_due_ns;
	bool is_final;
};

struct process_name {
	struct process_key {
		char text[COMM_SIZE + 1];
		bool is_in_root_cgroup;
	} key;
	struct bare_name workload;
};

struct workloads {
	struct cgroup_names *cgroups;
	struct container_names *containers;
	struct hash_map owners;
	struct hash_map processes;
	uint64_t version;
	uint64_t retry_ns;
};

struct workloads *workloads_new(const char *host_root)
{
	struct workloads *workloads = calloc(1, sizeof(*workloads));

	if (!workloads)
		return NULL;
	workloads->owners = HASH_MAP_OF(struct owner, cgroup);
	workloads->processes = HASH_MAP_OF(struct process_name, key);
	workloads->cgroups = cgroup_names_new();
	workloads->containers = container_names_new(host_root);
	if (workloads->cgroups && workloads->containers)
		return workloads;
	workloads_free(workloads);
	return NULL;
}

/* Keeps those that `cgroups` has, unless that is NULL. */
static bool release_owner(void *item, void *cgroups)
{
	struct owner *owner = item;

	if (cgroups && cgroup_is_cached(cgroups, owner->cgroup))
		return false;
	for (struct naming *older; owner->naming; owner->naming = older) {
		older = owner->naming->older;
		free(owner->naming);
	}
	return true;
}

void workloads_free(struct workloads *workloads)
{
	if (!workloads)
		return;
	hash_map_remove_if(&workloads->owners, release_owner, NULL);
	hash_map_release(&workloads->owners);
	hash_map_release(&workloads->processes);
	container_names_free(workloads->containers);
	cgroup_names_free(workloads->cgroups);
	free(workloads);
}

struct cgroup_names *workloads_cgroups(const struct workloads *workloads)
{
	return workloads->cgroups;
}

static bool keep_names(struct owner *owner, struct workload names)
{
	const char **parts[] = { &names.name, &names.unit, &names.namespace, &names.pod,
				 &names.container };
	size_t size = sizeof(struct naming);
	struct naming *naming;
	char *at;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		size += strlen(*parts[i]) + 1;
	naming = malloc(size);
	if (!naming)
		return false;
	at = naming->strings;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		const char *text = *parts[i];

		*parts[i] = at;
		at = stpcpy(at, text) + 1;
	}
	naming->workload = names;
	naming->older = owner->naming;
	owner->naming = naming;
	return true;
}

/* The kubelet's logs are not asked: a tenant can give a cgroup any container's id. */
static void name_by_path(struct owner *owner, const struct cgroup_owners *ids)
{
	bool goes_by_id = *ids->container_id && !ids->container_has_a_name;
	char whole[WORKLOAD_NAME_BYTES + 1 + SHORT_ID_DIGITS];

	snprintf(whole, sizeof(whole), "%s/%.*s", ids->tenant, SHORT_ID_DIGITS, ids->container_id);
	owner->is_final =
		keep_names(owner, (struct workload){ goes_by_id	     ? whole
						     : *ids->service ? ids->service
								     : ids->guest,
						     ids->unit, "", "",
						     goes_by_id ? whole : guest_short_name(ids) });
}

static void name_owner(struct workloads *workloads, struct owner *owner,
		       const struct cgroup_owners *ids)
{
	const struct container_names *logs = workloads->containers;
	const struct log_name *container = container_names_find(logs, ids->container_id);
	const struct log_name *pod = container ?: container_names_find(logs, ids->pod_uid);
	char short_id[SHORT_ID_DIGITS + 1], whole[sizeof(struct log_name)];
	struct workload names = {
		.unit = ids->unit,
		.namespace = pod ? pod->namespace : "",
		.pod = pod ? pod->pod : "",
	};

	if (pod && !container)
		container = container_names_find_cut(logs, ids->container_id, pod);
	snprintf(short_id, sizeof(short_id), "%.*s", SHORT_ID_DIGITS, ids->container_id);
	names.container = container ? container->container : short_id;
	snprintf(whole, sizeof(whole), "%s/%s/%s", names.namespace, names.pod, names.container);
	names.name = !*names.container ? ids->service : *names.pod ? whole : names.container;
	owner->version = workloads->version;
	/* A pod's sandbox has no log, and stays as it is. */
	if (owner->naming && !container && (!pod || *owner->naming->workload.pod))
		return;
	if (keep_names(owner, names))
		owner->is_final = container || (!*ids->container_id && (pod || !*ids->pod_uid));
}

void workloads_owners(struct workloads *workloads, uint64_t cgroup, struct cgroup_owners *owners)
{
	const char *path = cgroup_path(workloads->cgroups, cgroup);

	cgroup_path_owners(path ?: "", cgroup_roots_length(workloads->cgroups, cgroup), owners);
}

uint64_t workloads_update(struct workloads *workloads)
{
	workloads->version = container_names_update(workloads->containers);
	workloads->retry_ns = monotonic_ns() + RETRY_NS;
	return workloads->version;
}

static void improve(struct workloads *workloads, struct owner *owner)
{
	const char *path = cgroup_path(workloads->cgroups, owner->cgroup);
	struct cgroup_owners ids;

	if (owner->naming && monotonic_ns() >= workloads->retry_ns)
		workloads_update(workloads);
	if (!path || (owner->naming && owner->version == workloads->version))
		return;
	workloads_owners(workloads, owner->cgroup, &ids);
	if (*ids.tenant || ids.container_has_a_name) {
		name_by_path(owner, &ids);
		return;
	}
	if (!owner->naming && (*ids.container_id || *ids.pod_uid))
		workloads_update(workloads);
	if (!owner->naming && *ids.container_id && *ids.pod_uid)
		owner->names_due_ns = monotonic_ns() + NAMES_DUE_NS;
	name_owner(workloads, owner, &ids);
}

static const char *keep_process_name(struct workloads *workloads, uint64_t cgroup,
				     const char *process)
{
	struct process_key key = { .is_in_root_cgroup = cgroup == CGROUP_ROOT_ID };
	struct process_name *kept;

	memcpy(key.text, process, strnlen(process, COMM_SIZE));
	kept = hash_map_find_or_add(&workloads->processes, &key);
	if (kept && !*kept->workload.text)
		kept->workload = bare_workload_name(key.text, key.is_in_root_cgroup);
	return kept ? kept->workload.text : "";
}

struct workload workloads_find(struct workloads *workloads, uint64_t cgroup, const char *process)
{
	struct workload workload = { "", "", "", "", "" };
	struct owner *owner = NULL;

	/* This also keeps the cgroup among those that were used last. */
	if (cgroup_path(workloads->cgroups, cgroup))
		owner = hash_map_find_or_add(&workloads->owners, &cgroup);
	if (owner && !owner->is_final)
		improve(workloads, owner);
	if (owner && owner->naming)
		workload = owner->naming->workload;
	if (!*workload.name)
		workload.name = keep_process_name(workloads, cgroup, process);
	return workload;
}

bool workloads_awaits_names(struct workloads *workloads, uint64_t cgroup)
{
	const struct owner *owner;

	workloads_find(workloads, cgroup, "");
	owner = hash_map_find(&workloads->owners, &cgroup);
	return owner && !owner->is_final && monotonic_ns() < owner->names_due_ns;
}

void workloads_trim(struct workloads *workloads)
{
	if (cgroup_names_trim(workloads->cgroups))
		hash_map_remove_if(&workloads->owners, release_owner, workloads->cgroups);
	if (workloads->processes.count > MOST_PROCESS_NAMES)
		hash_map_release(&workloads->processes);
}
