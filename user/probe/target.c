#include "probe/target.h"

#include <stdio.h>

#include "base/text.h"
#include "sys/process.h"
#include "sys/process_list.h"
#include "sys/thread_exit.h"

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

static int refuse(const struct matcher *matcher, struct error *err)
{
	int result = error_input(err, "'%s' fits several workloads; in its place, give one of:",
				 matcher->whom->target);
	FILE *out = fmemopen(err->detail, sizeof(err->detail) - 1, "w");

	if (!out)
		return result;
	for (size_t i = 0; i < matcher->count; i++) {
		const struct target_meaning *meaning = &matcher->meanings[i];
		const struct target_names *names = &meaning->names;

		fputc(' ', out);
		print_flag(out, "--unit", names->unit);
		print_flag(out, "--pod", names->pod);
		print_flag(out, "--container", names->container);
		if (meaning->is_process && !*names->unit && !*names->container)
			fprintf(out, " -p %d --children", matcher->pids[i]);
		else if (meaning->is_process)
			print_flag(out, "--process", matcher->glob_text);
		fputc('\n', out);
	}
	if (matcher->has_more)
		fputs("  and more; --keys workload gives an answer for each\n", out);
	fclose(out);
	return result;
}

static bool is_zombie(pid_t pid)
{
	return !process_lives(pid) && !process_outlives_main_thread(pid);
}

static int find_meanings(struct matcher *matcher, struct workloads *workloads, struct error *err)
{
	struct process_list list;
	int result = process_list_read(&list, workloads_cgroups(workloads));

	foreach (process, &list.all) {
		const struct process_names names = {
			.process = process->name,
			.cgroup = cgroup_name(workloads_cgroups(workloads), process->cgroup),
			.roots_length =
				cgroup_roots_length(workloads_cgroups(workloads), process->cgroup),
			.workload = workloads_find(workloads, process->cgroup, process->name),
		};
		struct target_meaning meaning;

		if (matcher_fits(matcher, &names, &meaning) && !is_zombie(process->pid))
			matcher_add(matcher, &meaning, process->pid);
	}
	free(list.all.items);
	if (result)
		return error_system(err, result, "list the processes in /proc");
	return matcher_is_ambiguous(matcher) ? refuse(matcher, err) : 0;
}

int target_resolve(struct selection *whom, struct workloads *workloads, struct matcher *matcher,
		   struct error *err)
{
	const struct target_names *names = &matcher->meanings[0].names;

	if (matcher_init(matcher, whom, err) || find_meanings(matcher, workloads, err))
		return -EINVAL;
	if (!matcher->count || matcher->meanings[0].is_process) {
		if (matcher->meanings[0].is_stem)
			memcpy(strchr(matcher->glob_text, '\0'), "/*", 3);
		whom->process = matcher->glob_text;
		return 0;
	}
	whom->unit = *names->unit ? names->unit : NULL;
	whom->pod = *names->pod ? names->pod : NULL;
	whom->container = *names->container ? names->container : NULL;
	whom->unit_was_preferred = matcher_prefers_exact(matcher);
	return 0;
}
