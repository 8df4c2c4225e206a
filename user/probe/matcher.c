#include "probe/matcher.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"

enum {
	FEWEST_TARGET_ID_DIGITS = 6
};

/* A name as the kernel cuts it; only '*' and '?' keep a meaning. */
static void make_glob_text(const char *word, char *to)
{
	if (has_process_prefix(word))
		word += strlen(PROCESS_PREFIX);
	for (size_t i = 0; i < COMM_SIZE - 1 && word[i]; i++) {
		if (strchr("[\\", word[i]))
			*to++ = '\\';
		*to++ = word[i];
	}
}

int matcher_init(struct matcher *matcher, const struct selection *whom, struct error *err)
{
	*matcher = (struct matcher){ .whom = whom };
	if (!whom->target)
		return whom->process ? name_glob_compile(whom->process, &matcher->glob, err) : 0;
	if (!*whom->target)
		return error_input(err,
				   "the target is empty; name a unit, pod, container or process");
	if (selection_by_workload(whom) || whom->process)
		return error_input(err,
				   "'%s' and --unit, --pod, --container or --process each say whom "
				   "to measure; use the flags alone",
				   whom->target);
	make_glob_text(whom->target, matcher->glob_text);
	return name_glob_compile(matcher->glob_text, &matcher->glob, err);
}

static enum name_fit fit_as_unit(const char *word, const char *cgroup,
				 const struct cgroup_owners *owners, char unit[WORKLOAD_NAME_BYTES])
{
	return unit_name_complete(word, unit) ? unit_fit(cgroup, owners, unit) : FITS_NOTHING;
}

/* "postgresql" also stands for an instance, such as postgresql@15-main.service. */
static bool is_instance_of(const char *word, const char *service)
{
	size_t length = strlen(word);

	if (!strchr(word, '/'))
		service = basename(service);
	if (length > 8 && !strcmp(word + length - 8, ".service"))
		length -= 8;
	return !strncmp(service, word, length) && service[length] == '@';
}

/* A history of 0.1.0 has no cgroup, so all that it knows of an id is the name made from it. */
static bool is_container(const char *word, size_t fewest_digits, const struct workload *workload,
			 const struct cgroup_owners *owners)
{
	if (container_is_called(workload, owners, word))
		return true;
	if (!could_start_container_id(word, fewest_digits))
		return false;
	if (*owners->container_id)
		return !strncmp(word, owners->container_id, strlen(word));
	return could_start_container_id(workload->container, SHORT_ID_DIGITS) &&
	       !strncmp(word, workload->container, MIN(strlen(word), SHORT_ID_DIGITS));
}

static bool fits_flags(const struct matcher *matcher, const struct process_names *names,
		       const struct cgroup_owners *owners, struct target_meaning *meaning)
{
	const struct selection *whom = matcher->whom;
	char unit[WORKLOAD_NAME_BYTES];
	enum name_fit fit =
		whom->unit ? fit_as_unit(whom->unit, names->cgroup, owners, unit) : FITS_A_TENANTS;

	/* As live: the host's unit comes before a guest's, and a container's name before an id. */
	meaning->is_exact = (!whom->unit || fit == FITS_THE_HOSTS) &&
			    (!whom->container ||
			     container_is_called(&names->workload, owners, whom->container));
	return fit && (!whom->pod || pod_is_called(&names->workload, whom->pod)) &&
	       (!whom->container ||
		is_container(whom->container, FEWEST_FLAG_ID_DIGITS, &names->workload, owners)) &&
	       (!whom->process || name_glob_matches(&matcher->glob, names->process));
}

static void name_pod(const struct workload *workload, struct target_names *names)
{
	if (*workload->pod)
		snprintf(names->pod, sizeof(names->pod), "%s/%s", workload->namespace,
			 workload->pod);
}

static bool fits_as_unit(const char *word, const struct process_names *names,
			 const struct cgroup_owners *owners, struct target_meaning *meaning)
{
	char unit[WORKLOAD_NAME_BYTES], *found = meaning->names.unit;
	enum name_fit fit = fit_as_unit(word, names->cgroup, owners, unit);

	meaning->is_exact = fit == FITS_THE_HOSTS;
	if (!meaning->is_exact && fit && *owners->tenant)
		return snprintf(found, sizeof(unit), "%s/%s", owners->tenant, unit) <
		       (int)sizeof(unit);
	if (meaning->is_exact || (fit && *owners->container_id))
		snprintf(found, sizeof(unit), "%s", unit);
	else if (is_instance_of(word, owners->service))
		memcpy(found, owners->service, sizeof(owners->service));
	return *found;
}

static bool fits_as_container(const char *word, const struct workload *workload,
			      const struct cgroup_owners *owners, struct target_names *found)
{
	bool is_guest = container_is_called(&(struct workload){ .container = "" }, owners, word);

	if (!is_guest && (!*workload->container || strcmp(word, workload->name)) &&
	    !is_container(word, FEWEST_TARGET_ID_DIGITS, workload, owners))
		return false;
	name_pod(workload, found);
	snprintf(found->container, sizeof(found->container), "%s",
		 is_guest		? owners->guest
		 : *workload->container ? workload->container
					: owners->container_id);
	return true;
}

/* The widest thing that TARGET names and that the process is part of. */
static bool fits_target(const struct matcher *matcher, const struct process_names *names,
			const struct cgroup_owners *owners, struct target_meaning *meaning)
{
	const struct workload *workload = &names->workload;
	const char *word = matcher->whom->target;
	struct target_names *found = &meaning->names;

	if (!workload_is_service(workload, names->process) && !strcmp(word, workload->name)) {
		meaning->is_process = true;
		meaning->is_stem = !name_glob_matches(&matcher->glob, names->process);
		return true;
	}
	if (matcher->whom->target_is_bare)
		return false;
	if (fits_as_unit(word, names, owners, meaning))
		return true;
	if (pod_is_called(workload, word)) {
		name_pod(workload, found);
		return true;
	}
	if (fits_as_container(word, workload, owners, found))
		return true;
	name_pod(workload, found);
	if (*workload->container)
		snprintf(found->container, sizeof(found->container), "%s", workload->container);
	else
		snprintf(found->unit, sizeof(found->unit), "%s", owners->service);
	meaning->is_process = true;
	return name_glob_matches(&matcher->glob, names->process);
}

bool matcher_fits(const struct matcher *matcher, const struct process_names *names,
		  struct target_meaning *meaning)
{
	struct cgroup_owners owners;

	memset(meaning, 0, sizeof(*meaning));
	cgroup_path_owners(names->cgroup, names->roots_length, &owners);
	return matcher->whom->target ? fits_target(matcher, names, &owners, meaning)
				     : fits_flags(matcher, names, &owners, meaning);
}

void matcher_add(struct matcher *matcher, const struct target_meaning *meaning, pid_t pid)
{
	size_t at = matcher->count;

	for (size_t i = 0; i < matcher->count; i++)
		if (!memcmp(&matcher->meanings[i], meaning, sizeof(*meaning)))
			return;
	if (at < MEANINGS_KEPT)
		matcher->count++;
	else
		matcher->has_more = true;
	/* Once it has come, the others only count. */
	if (meaning->is_exact)
		at = 0;
	if (at == MEANINGS_KEPT)
		return;
	matcher->meanings[at] = *meaning;
	matcher->pids[at] = pid;
}

bool matcher_is_ambiguous(const struct matcher *matcher)
{
	return matcher->count > 1 && !matcher->meanings[0].is_exact;
}

bool matcher_prefers_exact(const struct matcher *matcher)
{
	return matcher->count > 1 && matcher->meanings[0].is_exact;
}
