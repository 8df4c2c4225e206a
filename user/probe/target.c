#include "probe/target.h"

#include <stdio.h>

#include "base/glob.h"
#include "base/text.h"
#include "sys/process_list.h"

enum {
	CANDIDATES_LISTED = 10,
	FEWEST_ID_DIGITS = 6,
};

/* One way to read the word. Compared as bytes. */
struct candidate {
	struct target_names names; /* the least that tells it from the others */
	bool is_process;
};

struct resolver {
	const char *word;
	struct workloads *workloads;
	char glob_text[4 * COMM_SIZE];
	struct name_glob glob;
	struct candidate candidates[CANDIDATES_LISTED];
	pid_t pids[CANDIDATES_LISTED]; /* a process of each */
	size_t count;
	bool has_more;
};

/* A name as the kernel cuts it; only '*' and '?' keep a meaning. */
static void compile_word(struct resolver *resolver)
{
	char *to = resolver->glob_text;
	struct error ignored;

	for (size_t i = 0; i < COMM_SIZE - 1 && resolver->word[i]; i++) {
		if (strchr("[\\", resolver->word[i]))
			*to++ = '\\';
		*to++ = resolver->word[i];
	}
	name_glob_compile(resolver->glob_text, &resolver->glob, &ignored);
}

/* "postgresql" also stands for an instance, such as postgresql@15-main.service. */
static bool fits_unit(const char *word, const char *path, const char *service,
		      char unit[NAME_MAX + 1])
{
	size_t length = strlen(word);

	if (unit_name_complete(word, unit) && cgroup_path_has_unit(path, unit))
		return true;
	memset(unit, 0, NAME_MAX + 1);
	if (length > 8 && !strcmp(word + length - 8, ".service"))
		length -= 8;
	if (strncmp(service, word, length) || service[length] != '@')
		return false;
	snprintf(unit, NAME_MAX + 1, "%s", service);
	return true;
}

static void name_container(const struct workload *workload, struct target_names *names)
{
	if (*workload->pod)
		snprintf(names->pod, sizeof(names->pod), "%s/%s", workload->namespace,
			 workload->pod);
	snprintf(names->container, sizeof(names->container), "%s", workload->container);
}

/* The widest thing that the word names and that the process is part of. */
static bool fit(struct resolver *resolver, const struct listed_process *process,
		struct candidate *found)
{
	struct workload workload = workloads_find(resolver->workloads, process->cgroup, "");
	const char *path = cgroup_name(workloads_cgroups(resolver->workloads), process->cgroup);
	const char *word = resolver->word;
	struct target_names *names = &found->names;
	struct cgroup_owners owners;

	memset(found, 0, sizeof(*found));
	cgroup_path_owners(path, &owners);
	if (fits_unit(word, path, owners.service, names->unit))
		return true;
	if (pod_is_called(&workload, word)) {
		snprintf(names->pod, sizeof(names->pod), "%s/%s", workload.namespace, workload.pod);
		return true;
	}
	if (*workload.container)
		name_container(&workload, names);
	else
		snprintf(names->unit, sizeof(names->unit), "%s", owners.service);
	if (*workload.container &&
	    (!strcmp(word, workload.container) || !strcmp(word, workload.name) ||
	     (could_start_container_id(word, FEWEST_ID_DIGITS) &&
	      !strncmp(owners.container_id, word, strlen(word)))))
		return true;
	found->is_process = true;
	return name_glob_matches(&resolver->glob, process->name);
}

static void add_candidate(struct resolver *resolver, const struct candidate *found, pid_t pid)
{
	for (size_t i = 0; i < resolver->count; i++)
		if (!memcmp(&resolver->candidates[i], found, sizeof(*found)))
			return;
	if (resolver->count == CANDIDATES_LISTED) {
		resolver->has_more = true;
		return;
	}
	resolver->pids[resolver->count] = pid;
	resolver->candidates[resolver->count++] = *found;
}

/* As it can be pasted into a shell. */
static void print_flag(FILE *out, const char *flag, const char *value)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-";
	const char *quote = value[strspn(value, plain)] ? "'" : "";

	if (!*value)
		return;
	fprintf(out, " %s %s", flag, quote);
	for (size_t length; *value; value += length) {
		length = strcspn(value, "'");
		text_print(out, value, length, 0);
		if (value[length]) {
			fputs("'\\''", out);
			length++;
		}
	}
	fputs(quote, out);
}

static int refuse(const struct resolver *resolver, struct error *err)
{
	int result = error_input(
		err, "'%s' fits several workloads; in its place, give one of:", resolver->word);
	FILE *out = fmemopen(err->detail, sizeof(err->detail) - 1, "w");

	if (!out)
		return result;
	for (size_t i = 0; i < resolver->count; i++) {
		const struct candidate *candidate = &resolver->candidates[i];
		const struct target_names *names = &candidate->names;

		fputc(' ', out);
		print_flag(out, "--unit", names->unit);
		print_flag(out, "--pod", names->pod);
		print_flag(out, "--container", names->container);
		if (candidate->is_process && !*names->unit && !*names->container)
			fprintf(out, " -p %d --children", resolver->pids[i]);
		else if (candidate->is_process)
			print_flag(out, "--process", resolver->glob_text);
		fputc('\n', out);
	}
	if (resolver->has_more)
		fputs("  and more; --keys workload gives an answer for each\n", out);
	fclose(out);
	return result;
}

static int find_candidates(struct resolver *resolver, struct error *err)
{
	struct process_list list;
	struct candidate found;
	int result = process_list_read(&list, workloads_cgroups(resolver->workloads));

	foreach (process, &list.all)
		if (fit(resolver, process, &found))
			add_candidate(resolver, &found, process->pid);
	free(list.all.items);
	if (result)
		return error_system(err, result, "list the processes in /proc");
	return resolver->count > 1 ? refuse(resolver, err) : 0;
}

int target_resolve(struct selection *whom, struct workloads *workloads, struct target_names *names,
		   struct error *err)
{
	struct resolver resolver = { .word = whom->target, .workloads = workloads };

	if (!*whom->target)
		return error_input(err,
				   "the target is empty; name a unit, pod, container or process");
	if (selection_by_workload(whom) || whom->process)
		return error_input(err,
				   "'%s' and --unit, --pod, --container or --process each say whom "
				   "to measure; use the flags alone",
				   whom->target);
	compile_word(&resolver);
	if (find_candidates(&resolver, err))
		return -EINVAL;
	if (!resolver.count || resolver.candidates[0].is_process) {
		whom->process = memcpy(names->process, resolver.glob_text, sizeof(names->process));
		return 0;
	}
	*names = resolver.candidates[0].names;
	whom->unit = *names->unit ? names->unit : NULL;
	whom->pod = *names->pod ? names->pod : NULL;
	whom->container = *names->container ? names->container : NULL;
	return 0;
}
