#include "probe/select_cgroups.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "probe/matcher.h"

#define POLL_NS (100 * NS_PER_MS)
#define POLL_AFTER_MKDIR_NS (5 * NS_PER_S)

struct cgroup_selection {
	const struct selection *whom;
	struct workloads *workloads;
	struct cgroup_names *cgroups;
	struct select_state *state;
	struct cgroup_place place; /* of -c */
	dev_t devices[HIERARCHIES];
	char unit[WORKLOAD_NAME_BYTES];
	enum name_fit best_fit; /* of any cgroup so far; those that fit worse are not selected */
	bool container_is_id;
	bool overflowed;
	uint64_t names_version;
	uint64_t poll_until_ns;
	uint64_t next_poll_ns;
};

static enum name_fit container_fit(const struct cgroup_selection *selection,
				   const struct workload *workload,
				   const struct cgroup_owners *owners)
{
	const char *wanted = selection->whom->container;

	if (!selection->container_is_id)
		return container_is_called(workload, owners, wanted) ? FITS_THE_HOSTS
								     : FITS_NOTHING;
	if (strncmp(owners->container_id, wanted, strlen(wanted)))
		return FITS_NOTHING;
	return *owners->tenant ? FITS_A_TENANTS : FITS_THE_HOSTS;
}

static enum name_fit fit_of(const struct cgroup_selection *selection, uint64_t id)
{
	const struct selection *whom = selection->whom;
	const char *path = cgroup_path(selection->cgroups, id);
	enum name_fit fit = FITS_THE_HOSTS;
	struct cgroup_owners owners;
	struct workload workload;

	if (!path)
		return FITS_NOTHING;
	workloads_owners(selection->workloads, id, &owners);
	if (whom->unit && !(fit = unit_fit(path, &owners, selection->unit)))
		return FITS_NOTHING;
	workload = workloads_find(selection->workloads, id, "");
	if (whom->pod && !pod_is_called(&workload, whom->pod))
		return FITS_NOTHING;
	return whom->container ? MIN(fit, container_fit(selection, &workload, &owners)) : fit;
}

static bool is_removed(const struct cgroup_selection *selection, uint64_t id)
{
	return cgroup_is_removed(selection->cgroups, id & ~SHOWN_IN_V1);
}

/* One that has been removed may have lost its names. */
static bool fits_worse(const struct cgroup_selection *selection, uint64_t id)
{
	return !(id & SHOWN_IN_V1) && cgroup_path(selection->cgroups, id) &&
	       fit_of(selection, id) < MAX(selection->best_fit, FITS_A_TENANTS);
}

static void remove_subtrees(struct cgroup_selection *selection,
			    bool (*test)(const struct cgroup_selection *, uint64_t))
{
	volatile __u64 *slots = selection->state->subtrees.slots;

	for (size_t i = 0; i < SUBTREE_SLOTS; i++) {
		uint64_t id = slots[i];

		if (id && id != SUBTREE_REMOVED && test(selection, id))
			slots[i] = SUBTREE_REMOVED;
	}
}

/*
 * A removed cgroup stays until the room is needed: its last threads may still be on their way out.
 */
static bool add_subtree(struct cgroup_selection *selection, uint64_t id, int level)
{
	if (subtrees_add(&selection->state->subtrees, id, level))
		return true;
	remove_subtrees(selection, is_removed);
	return subtrees_add(&selection->state->subtrees, id, level);
}

static void select_if_matching(uint64_t id, void *arg)
{
	struct cgroup_selection *selection = arg;
	enum name_fit fit = fit_of(selection, id), best = selection->best_fit;

	selection->best_fit = MAX(fit, best);
	/* The hook on mkdir goes by the end of the path alone. */
	if ((fit > best && best) ||
	    (fit < MAX(best, FITS_A_TENANTS) && subtrees_have(&selection->state->subtrees, id)))
		remove_subtrees(selection, fits_worse);
	if (!fit || fit < best || fit_of(selection, cgroup_parent(selection->cgroups, id)))
		return;
	selection->overflowed |=
		!add_subtree(selection, id, cgroup_path_level(cgroup_path(selection->cgroups, id)));
}

/* A runtime that knows only v1 leaves its containers in its own unit in the v2 hierarchy. */
static void show_if_contained(uint64_t id, void *arg)
{
	struct cgroup_selection *selection = arg;
	struct cgroup_owners owners;

	if (!(id & CGROUP_ID_V1))
		return;
	workloads_owners(selection->workloads, id, &owners);
	if (*owners.container_id || *owners.guest)
		add_subtree(selection, id | SHOWN_IN_V1, NO_LEVEL);
}

static void select_all_matching(struct cgroup_selection *selection)
{
	selection->names_version = workloads_update(selection->workloads);
	if (selection_by_workload(selection->whom))
		cgroup_names_visit(selection->cgroups, select_if_matching, selection);
}

static void find_directory_again(struct cgroup_selection *selection)
{
	struct stat status;

	if (selection->whom->cgroup && !stat(selection->place.directory, &status) &&
	    status.st_dev == selection->place.device)
		__atomic_store_n(&selection->state->cgroup_id, status.st_ino, __ATOMIC_RELAXED);
}

void cgroup_selection_fill(struct cgroup_selection *selection, struct select_state *state)
{
	selection->state = state;
	find_directory_again(selection);
	cgroup_names_walk(selection->cgroups);
	select_all_matching(selection);
	cgroup_names_visit(selection->cgroups, show_if_contained, selection);
}

void cgroup_selection_on_mkdir(struct cgroup_selection *selection, const struct new_cgroup *event)
{
	find_directory_again(selection);
	if (!event->id)
		return;
	/* A path that fills the event may have been cut; the look-up below then walks the tree. */
	if (strnlen(event->path, sizeof(event->path)) < sizeof(event->path) - 1)
		cgroup_names_add(selection->cgroups, event->id, event->parent, event->path,
				 event->maker);
	show_if_contained(event->id, selection);
	if (workloads_awaits_names(selection->workloads, event->id))
		selection->poll_until_ns = monotonic_ns() + POLL_AFTER_MKDIR_NS;
	if (selection_by_workload(selection->whom))
		select_if_matching(event->id, selection);
}

uint64_t cgroup_selection_poll(struct cgroup_selection *selection, uint64_t now_ns)
{
	if (!selection->whom->pod && !selection->whom->container &&
	    now_ns >= selection->poll_until_ns)
		return NO_DEADLINE;
	if (now_ns >= selection->next_poll_ns) {
		selection->next_poll_ns = now_ns + POLL_NS;
		if (workloads_update(selection->workloads) != selection->names_version)
			select_all_matching(selection);
	}
	return selection->next_poll_ns;
}

struct id_search {
	struct cgroup_selection *selection;
	bool is_a_name;
	char found[2][WORKLOAD_ID_SIZE];
};

static void search_ids(uint64_t id, void *arg)
{
	struct id_search *search = arg;
	struct cgroup_selection *selection = search->selection;
	const char *wanted = selection->whom->container;
	struct workload workload = workloads_find(selection->workloads, id, "");
	struct cgroup_owners owners;

	workloads_owners(selection->workloads, id, &owners);
	if (!strncmp(owners.container_id, wanted, strlen(wanted))) {
		if (strcmp(search->found[0], owners.container_id))
			memcpy(search->found[!!*search->found[0]], owners.container_id,
			       WORKLOAD_ID_SIZE);
	} else {
		search->is_a_name |= container_is_called(&workload, &owners, wanted);
	}
}

/* A name comes before an id that starts the same way. */
static int read_container(struct cgroup_selection *selection, struct error *err)
{
	const char *text = selection->whom->container;
	struct id_search search = { .selection = selection };

	if (!could_start_container_id(text, FEWEST_FLAG_ID_DIGITS))
		return 0;
	cgroup_names_walk(selection->cgroups);
	cgroup_names_visit(selection->cgroups, search_ids, &search);
	if (search.is_a_name)
		return 0;
	if (*search.found[1])
		return error_input(err,
				   "--container: '%s' starts the ids of %.12s and %.12s; give more "
				   "digits",
				   text, search.found[0], search.found[1]);
	selection->container_is_id = *search.found[0] || strlen(text) >= SHORT_ID_DIGITS;
	return 0;
}

/* One that is too long is left to user space. */
static void set_ending(struct path_ending *ending, const char *prefix, const char *text)
{
	size_t length = snprintf(ending->text, sizeof(ending->text), "%s%s", prefix, text);

	ending->size = length < sizeof(ending->text) ? length + 1 : 0;
}

static int read_unit(struct cgroup_selection *selection, struct select_config *config,
		     struct error *err)
{
	const struct selection *whom = selection->whom;

	if (!unit_name_complete(whom->unit, selection->unit))
		return error_input(err,
				   "--unit: '%s' is not a unit's name; give one as systemctl "
				   "lists it, or a path to -c",
				   whom->unit);
	if (!whom->pod && !whom->container)
		set_ending(&config->unit_path, "/", basename(selection->unit));
	return 0;
}

static int read_cgroup(struct cgroup_selection *selection, struct select_config *config,
		       struct error *err)
{
	struct cgroup_place *place = &selection->place;

	if (cgroup_find(selection->whom->cgroup, selection->whom->may_be_absent, place, err))
		return -EINVAL;
	config->by_cgroup = true;
	config->cgroup_least_level = place->depth;
	config->cgroup_controller = place->controller;
	if (place->path_start)
		set_ending(&config->cgroup_path, "", place->directory + place->path_start);
	return 0;
}

int cgroup_selection_new(const struct selection *whom, struct workloads *workloads,
			 struct select_config *config, struct cgroup_selection **out,
			 struct error *err)
{
	struct cgroup_selection *selection = calloc(1, sizeof(*selection));

	if (!selection)
		return error_no_memory(err);
	selection->whom = whom;
	selection->workloads = workloads;
	selection->cgroups = workloads_cgroups(workloads);
	for (enum hierarchy i = 0; i < HIERARCHIES; i++)
		selection->devices[i] = cgroup_names_device(selection->cgroups, i);
	config->has_both_hierarchies =
		selection->devices[HIERARCHY_V2] && selection->devices[HIERARCHY_V1_CPU];
	config->by_workload = selection_by_workload(whom);
	if ((whom->cgroup && read_cgroup(selection, config, err)) ||
	    (whom->unit && read_unit(selection, config, err)) ||
	    (whom->container && read_container(selection, err))) {
		free(selection);
		return -EINVAL;
	}
	*out = selection;
	return 0;
}

void cgroup_selection_free(struct cgroup_selection *selection)
{
	free(selection);
}

struct holders {
	const struct cgroup_selection *selection;
	bool has_cgroup;
	bool has_workload;
};

static void check_holder(const char *directory, void *arg)
{
	struct holders *holders = arg;
	const struct cgroup_selection *selection = holders->selection;
	const struct select_state *state = selection->state;
	struct stat status;

	if (stat(directory, &status))
		return;
	holders->has_cgroup |=
		status.st_dev == selection->place.device &&
		status.st_ino == __atomic_load_n(&state->cgroup_id, __ATOMIC_RELAXED);
	for (enum hierarchy i = 0; i < HIERARCHIES; i++)
		holders->has_workload |=
			status.st_dev == selection->devices[i] &&
			subtrees_have(&state->subtrees,
				      status.st_ino | (i == HIERARCHY_V2 ? 0 : CGROUP_ID_V1));
}

bool cgroup_selection_holds(const struct cgroup_selection *selection, pid_t pid)
{
	struct holders holders = { selection, !selection->whom->cgroup,
				   !selection_by_workload(selection->whom) };

	if (selection->state)
		cgroups_of_process(pid, check_holder, &holders);
	return holders.has_cgroup && holders.has_workload;
}

const char *cgroup_selection_directory(const struct cgroup_selection *selection)
{
	return selection->whom->cgroup ? selection->place.directory : NULL;
}

bool cgroup_selection_overflowed(const struct cgroup_selection *selection)
{
	return selection->overflowed;
}
