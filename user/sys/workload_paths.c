#include "sys/workload_paths.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "sys/guests.h"

#define DIGITS "0123456789"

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

/* Whether `name` starts with that of a user's service manager. */
static bool has_manager_prefix(const char *name)
{
	size_t digits = strncmp(name, "user@", 5) ? 0 : strspn(name + 5, DIGITS);

	return digits && !strncmp(name + 5 + digits, ".service", 8) &&
	       !strcspn(name + 5 + digits + 8, "/");
}

static bool has_tenant_prefix(const char *name)
{
	return has_guest_prefix(name) || has_manager_prefix(name);
}

bool unit_name_complete(const char *name, char unit[WORKLOAD_NAME_BYTES])
{
	bool has_type = has_unit_suffix(name) || length_before(name, ".slice");

	return *name && (!strchr(name, '/') || has_tenant_prefix(name)) &&
	       snprintf(unit, WORKLOAD_NAME_BYTES, "%s%s", name, has_type ? "" : ".service") <
		       (strchr(name, '/') ? WORKLOAD_NAME_BYTES : NAME_MAX + 1);
}

/* Where the unit's name first starts in the path, or NULL. */
static const char *unit_in_path(const char *path, const char *unit)
{
	for (const char *at = path; (at = strchr(at, '/'));) {
		at += at[1] == '_' ? 2 : 1;
		if (strcspn(at, "/") == strlen(unit) && !strncmp(at, unit, strlen(unit)))
			return at;
	}
	return NULL;
}

enum name_fit unit_fit(const char *path, const struct cgroup_owners *owners, const char *unit)
{
	const char *slash = strrchr(unit, '/'), *found;

	if (slash)
		return !strncmp(owners->tenant, unit, slash - unit) &&
				       !strcspn(owners->tenant + (slash - unit), "/") &&
				       unit_in_path(path + owners->host_length, slash + 1)
			       ? FITS_THE_HOSTS
			       : FITS_NOTHING;
	found = unit_in_path(path, unit);
	if (!found)
		return FITS_NOTHING;
	return (size_t)(found - path) < owners->host_length ? FITS_THE_HOSTS : FITS_A_TENANTS;
}

const char *guest_short_name(const struct cgroup_owners *owners)
{
	const char *colon = strchr(owners->guest, ':');

	return colon && has_guest_prefix(owners->guest) && !strchr(colon + 1, ':') ? colon + 1
										   : owners->guest;
}

bool container_is_called(const struct workload *workload, const struct cgroup_owners *owners,
			 const char *name)
{
	return *name && (!strcmp(name, workload->container) || !strcmp(name, owners->guest) ||
			 !strcmp(name, guest_short_name(owners)));
}

enum workload_form workload_form(const char *name)
{
	const char *slash = strchr(name, '/');

	if (has_process_prefix(name))
		return FORM_OF_PROCESS;
	if (length_before(name, ".service") && (slash || !has_guest_prefix(name)))
		return FORM_OF_UNIT;
	if (has_tenant_prefix(name) ||
	    (strlen(name) == SHORT_ID_DIGITS && could_start_container_id(name, SHORT_ID_DIGITS)))
		return FORM_OF_CONTAINER;
	return slash && strchr(slash + 1, '/') ? FORM_OF_POD : FORM_OF_PROCESS;
}

/* The kernel has such a thread for each CPU, or several: migration/3, kworker/3:1H. */
static size_t stem_length(const char *process)
{
	size_t length = strcspn(process, "/");
	const char *number = process + length + !!process[length];

	return process[length] && length &&
			       (!number[strspn(number, DIGITS)] ||
				!strncmp(process, "kworker/", length + 1))
		       ? length
		       : strlen(process);
}

static bool is_kernel_stem(const char *process)
{
	static const char *const names[] = { "kworker",	    "ksoftirqd", "migration", "cpuhp",
					     "idle_inject", "irq_work",	 "ktimers",   "rcuc",
					     "rcuog",	    "rcuop" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(process, names[i]))
			return true;
	return false;
}

struct bare_name bare_workload_name(const char *process, bool is_in_root_cgroup)
{
	char plain[COMM_SIZE + 1];
	struct bare_name name;
	bool is_taken;

	snprintf(plain, sizeof(plain), "%.*s",
		 is_in_root_cgroup ? (int)stem_length(process) : COMM_SIZE, process);
	/* In the metrics, "other" stands for all workloads that found no room. */
	is_taken = workload_form(plain) != FORM_OF_PROCESS || strstr(plain, ".service") ||
		   has_process_prefix(plain) || is_kernel_stem(process) || !strcmp(plain, "other");
	snprintf(name.text, sizeof(name.text), "%s%s", is_taken ? PROCESS_PREFIX : "", plain);
	return name;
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

/* Puts the tenant before the name. The rest of `to` is zeroed, so that it can be a key. */
static void qualify(char to[WORKLOAD_NAME_BYTES], const char *tenant, const char *runtime,
		    const char *name)
{
	const char *const parts[] = { tenant, *tenant ? "/" : "", runtime, *runtime ? ":" : "",
				      name };
	char *end = memset(to, 0, WORKLOAD_NAME_BYTES);

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		end = mempcpy(end, parts[i], strnlen(parts[i], to + WORKLOAD_NAME_BYTES - 1 - end));
}

/* A service inside a container is part of that container. */
static void find_unit(const char *name, bool is_contained, struct cgroup_owners *owners)
{
	/* systemd puts one before a name that the kernel might use for a file, or that has one. */
	name += *name == '_';
	if (!has_unit_suffix(name))
		return;
	qualify(owners->unit, owners->tenant, "", name);
	if (is_contained)
		return;
	if (length_before(name, ".service"))
		memcpy(owners->service, owners->unit, sizeof(owners->service));
	else if (!strcmp(owners->service, owners->tenant))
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

	if (!id || strstr(name, "conmon-"))
		return;
	COPY_PART(owners->container_id, id, CONTAINER_ID_DIGITS);
	/* Podman gives a service's container a new id at each start. */
	owners->container_has_a_name = *owners->service && !strncmp(name, "libpod-payload-", 15);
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

/* `name` is the last cgroup in the first `length` bytes of the path. */
static void find_tenant(const char *path, size_t length, const char *name,
			struct cgroup_owners *owners)
{
	struct guest guest;

	if (guest_of_cgroup(path, length, &guest)) {
		qualify(owners->guest, owners->tenant, guest.runtime, guest.name);
		memcpy(owners->tenant, owners->guest, sizeof(owners->tenant));
		memset(owners->service, 0, sizeof(owners->service));
		owners->container_has_a_name = true;
	} else if (has_manager_prefix(name)) {
		memcpy(owners->tenant, owners->service, sizeof(owners->tenant));
	} else {
		return;
	}
	owners->host_length = MIN(owners->host_length, length);
}

void cgroup_path_owners(const char *path, size_t roots_length, struct cgroup_owners *owners)
{
	bool under_kubelet = false, is_contained;

	memset(owners, 0, sizeof(*owners));
	owners->host_length = SIZE_MAX;
	for (size_t at = 0, length; path[at]; at += length + (path[at + length] == '/')) {
		char name[NAME_MAX + 1];

		length = strcspn(path + at, "/");
		if (!COPY_PART(name, path + at, length))
			continue;
		/* What a user makes in a delegated cgroup is part of that cgroup's owner. */
		if (at + length > roots_length && !*owners->tenant) {
			owners->host_length = MIN(owners->host_length, at);
			return;
		}
		under_kubelet |= !!strstr(name, "kubepods");
		if (under_kubelet && !*owners->tenant)
			find_pod(name, owners);
		is_contained = *owners->container_id;
		find_container(name, owners);
		find_unit(name, is_contained, owners);
		if (!is_contained && !*owners->pod_uid)
			find_tenant(path, at + length, name, owners);
		if (*owners->container_id)
			owners->host_length = MIN(owners->host_length, at + length);
	}
}

int cgroup_path_level(const char *path)
{
	int level = 0;

	for (; *path; path++)
		level += *path == '/';
	return level;
}

bool cgroup_path_is_contained(const char *path)
{
	struct cgroup_owners owners;

	cgroup_path_owners(path, SIZE_MAX, &owners);
	return *owners.container_id || *owners.guest;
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

/* The kubelet cuts the name where a file system would refuse it, and then adds ".log". */
bool container_log_parse(const char *entry, struct log_name *name)
{
	size_t fewest_digits =
		strlen(entry) == NAME_MAX ? FEWEST_CUT_ID_DIGITS : CONTAINER_ID_DIGITS;
	const char *dash;

	if (!take_field(name->pod, &entry) || !take_field(name->namespace, &entry))
		return false;
	dash = strrchr(entry, '-');
	return dash && COPY_PART(name->id, dash + 1, length_before(dash + 1, ".log")) &&
	       could_start_container_id(name->id, fewest_digits) &&
	       COPY_PART(name->container, entry, dash - entry);
}
