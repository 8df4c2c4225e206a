#include "sys/workload_paths.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"

/* False if it is empty or does not fit. The rest of `to` is zeroed, so that it can be a key. */
static bool copy_part(char *to, size_t size, const char *from, size_t length)
{
	if (!length || length >= size)
		return false;
	memset(to, 0, size);
	memcpy(to, from, length);
	return true;
}

#define COPY_PART(to, from, length) copy_part(to, sizeof(to), from, length)

/* The length of what comes before `suffix`; 0 if the name does not end with it. */
static size_t length_before(const char *name, const char *suffix)
{
	size_t length = strlen(name), tail = strlen(suffix);

	return length > tail && !strcmp(name + length - tail, suffix) ? length - tail : 0;
}

/* Of the units that hold processes themselves. */
static bool has_unit_suffix(const char *name)
{
	static const char *const suffixes[] = { ".service", ".scope", ".socket", ".mount",
						".swap" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (length_before(name, suffixes[i]))
			return true;
	return false;
}

bool unit_name_complete(const char *name, char unit[NAME_MAX + 1])
{
	bool has_type = has_unit_suffix(name) || length_before(name, ".slice");

	return *name && !strchr(name, '/') &&
	       snprintf(unit, NAME_MAX + 1, "%s%s", name, has_type ? "" : ".service") <= NAME_MAX;
}

bool cgroup_path_has_unit(const char *path, const char *unit)
{
	for (const char *at = path; (at = strchr(at, '/'));) {
		at += at[1] == '_' ? 2 : 1;
		if (strcspn(at, "/") == strlen(unit) && !strncmp(at, unit, strlen(unit)))
			return true;
	}
	return false;
}

bool pod_is_called(const struct workload *workload, const char *name)
{
	size_t length = strlen(workload->namespace);

	if (!strncmp(name, workload->namespace, length) && name[length] == '/')
		name += length + 1;
	return *workload->pod && !strcmp(name, workload->pod);
}

bool could_start_container_id(const char *text, size_t fewest_digits)
{
	size_t digits = strspn(text, "0123456789abcdef");

	return !text[digits] && digits >= fewest_digits && digits <= CONTAINER_ID_DIGITS;
}

static void find_unit(const char *name, struct cgroup_owners *owners)
{
	/* systemd puts one before a name that the kernel might use for a file, or that has one. */
	name += *name == '_';
	if (!has_unit_suffix(name))
		return;
	COPY_PART(owners->unit, name, strlen(name));
	if (length_before(name, ".service"))
		COPY_PART(owners->service, name, strlen(name));
	else if (!strncmp(owners->service, "user@", 5))
		memset(owners->service, 0, sizeof(owners->service));
}

/* The id with which the first `length` bytes end, if a separator or nothing comes before it. */
static const char *trailing_id(const char *name, size_t length)
{
	const char *id;

	if (length < CONTAINER_ID_DIGITS)
		return NULL;
	id = name + length - CONTAINER_ID_DIGITS;
	if (strspn(id, "0123456789abcdef") != CONTAINER_ID_DIGITS)
		return NULL;
	return id == name || id[-1] == '-' || id[-1] == ':' ? id : NULL;
}

/* ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. conmon watches a container from outside. */
static void find_container(const char *name, struct cgroup_owners *owners)
{
	const char *id = trailing_id(name, length_before(name, ".scope") ?: strlen(name));

	if (id && !strstr(name, "conmon-"))
		COPY_PART(owners->container_id, id, CONTAINER_ID_DIGITS);
}

/* podUID under the cgroupfs driver; PARENT-podUID.slice, with '_' for '-', under systemd's. */
static void find_pod(const char *name, struct cgroup_owners *owners)
{
	const char *uid = strncmp(name, "pod", 3) ? strstr(name, "-pod") : name;

	if (!uid)
		return;
	uid += uid == name && *name == 'p' ? 3 : 4;
	if (!COPY_PART(owners->pod_uid, uid, strcspn(uid, ".")))
		return;
	for (char *at = owners->pod_uid; (at = strchr(at, '_'));)
		*at = '-';
	/* A container above a pod is the node that the pod runs on. */
	memset(owners->container_id, 0, sizeof(owners->container_id));
}

void cgroup_path_owners(const char *path, struct cgroup_owners *owners)
{
	bool under_kubelet = false;

	memset(owners, 0, sizeof(*owners));
	for (size_t length; *path; path += length + (path[length] == '/')) {
		char name[NAME_MAX + 1];

		length = strcspn(path, "/");
		if (!COPY_PART(name, path, length))
			continue;
		under_kubelet |= !!strstr(name, "kubepods");
		if (under_kubelet)
			find_pod(name, owners);
		find_container(name, owners);
		find_unit(name, owners);
	}
}

/* Kubernetes allows no '_' in these names. Moves `*text` past the next one. */
static bool take_field(char field[NAME_MAX + 1], const char **text)
{
	size_t length = strcspn(*text, "_");

	if (!(*text)[length] || !copy_part(field, NAME_MAX + 1, *text, length))
		return false;
	*text += length + 1;
	return true;
}

bool pod_log_parse(const char *entry, struct log_name *name)
{
	*name->container = '\0';
	return take_field(name->namespace, &entry) && take_field(name->pod, &entry) &&
	       COPY_PART(name->id, entry, strlen(entry));
}

bool container_log_parse(const char *entry, struct log_name *name)
{
	const char *id;

	if (!take_field(name->pod, &entry) || !take_field(name->namespace, &entry))
		return false;
	id = trailing_id(entry, length_before(entry, ".log"));
	return id && id > entry && COPY_PART(name->id, id, CONTAINER_ID_DIGITS) &&
	       COPY_PART(name->container, entry, id - entry - 1);
}
