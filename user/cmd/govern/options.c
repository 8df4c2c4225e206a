#include "cmd/govern/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/glob.h"
#include "base/units.h"
#include "client/name.h"
#include "client/pages.h"
#include "cmd/govern/policy_option.h"
#include "governor/claim.h"
#include "governor/decisions.h"
#include "sys/process.h"

static int set_name(void *field, const char *text, struct error *err)
{
	if (!group_name_valid(text))
		return error_input(err,
				   "'%s' is not a group's name; use up to 31 letters, digits, '_', "
				   "'.' and '-', not starting with the last two",
				   text);
	return option_text(field, text, err);
}

static int parse_id(const char *text, bool is_process, __u32 *id, struct error *err)
{
	struct process_status status;
	uint64_t value = 0;

	if (parse_number(text, 1, INT32_MAX, &value, err))
		return -EINVAL;
	if (process_read_status((pid_t)value, &status))
		return error_input(err, "there is no %s %s; 'ps -eL' lists them",
				   is_process ? "process" : "thread", text);
	if (is_process && status.process != (pid_t)value)
		return error_input(err, "%s is a thread of process %d; write tid:%s", text,
				   status.process, text);
	*id = (__u32)value;
	return 0;
}

static int add_rule(struct roles_config *rules, enum role role, const char *text, struct error *err)
{
	struct role_rule *rule;

	if (rules->rule_counts[role] == MAX_ROLE_RULES)
		return error_input(err,
				   "a role takes at most %d of these; use pid: or a comm: glob",
				   MAX_ROLE_RULES);
	rule = &rules->rules[role][rules->rule_counts[role]++];
	if (!strncmp(text, "tid:", 4))
		return parse_id(text + 4, false, &rule->tid, err);
	if (!strncmp(text, "pid:", 4))
		return parse_id(text + 4, true, &rule->pid, err);
	if (!strncmp(text, "comm:", 5) && text[5])
		return name_glob_compile(text + 5, &rule->comm, err);
	return error_input(err, "'%s' names no threads; write tid:N, pid:N or comm:GLOB", text);
}

static int add_dispatcher(void *field, const char *text, struct error *err)
{
	return add_rule(field, DISPATCHER, text, err);
}

static int add_worker(void *field, const char *text, struct error *err)
{
	return add_rule(field, WORKER, text, err);
}

static int set_within(uint32_t *field, const char *text, uint64_t min_ns, uint64_t max_ns,
		      struct error *err)
{
	uint64_t ns = 0;

	if (option_duration(&ns, text, err))
		return -EINVAL;
	if (ns < min_ns || ns > max_ns)
		return error_input(err, "%s is out of range; give a time from %s to %s", text,
				   format_exact_duration(min_ns).text,
				   format_exact_duration(max_ns).text);
	*field = (uint32_t)ns;
	return 0;
}

static int set_period(void *field, const char *text, struct error *err)
{
	return set_within(field, text, FASTPATH_PERIOD_MIN_NS, FASTPATH_PERIOD_LIMIT_NS, err);
}

static int set_max_spin(void *field, const char *text, struct error *err)
{
	return set_within(field, text, NS_PER_US, SPIN_LIMIT_NS, err);
}

#define AT(member) offsetof(struct govern_opts, member)

static const struct option_spec govern_options[] = {
	{ "preload", 0, NULL, "make an unmodified CMD follow the decisions", option_flag,
	  AT(preload) },
	{ "idle-poll", 0, NULL, "let the group's idle CPUs poll while that is proven to pay",
	  option_flag, AT(settings.idle_poll) },
	{ "restore-idle", 0, NULL, "only undo the polling that a killed governor left on",
	  option_flag, AT(restores_idle) },
	{ "exec", 0, NULL, "become CMD, and govern it from a process of its own", option_flag,
	  AT(exec) },
	{ "never", 0, NULL, "measure and advise, but let nobody spin", option_flag,
	  AT(settings.never) },
	{ "exact", 0, NULL, "trace every wait, even while that slows a program that parks a lot",
	  option_flag, AT(exact) },
	{ "name", 0, "NAME", "the group's name (default: the program's)", set_name, AT(name) },
	{ "dispatcher", 0, "SEL", "tid:N, pid:N or comm:GLOB (default: who wakes the others most)",
	  add_dispatcher, AT(rules) },
	{ "worker", 0, "SEL", "likewise (default: the rest); both may be repeated", add_worker,
	  AT(rules) },
	{ "policy", 0, "NAME", "adaptive (default) or systrap", option_policy,
	  AT(settings.policy) },
	{ "period", 0, "TIME", "between decisions (default 400us; adaptive stretches it)",
	  set_period, AT(settings.period_ns) },
	{ "max-spin", 0, "TIME", "the longest spin before parking (default 40us)", set_max_spin,
	  AT(settings.max_spin_ns) },
	{ "record", 0, "FILE", "write each period, for replay; *.gz is compressed", option_text,
	  AT(record) },
	{ "pin-dir", 0, "DIR", "where the map is pinned (default " DEFAULT_PIN_DIR ")", option_text,
	  AT(pin_dir) },
	{ "run-dir", 0, "RUN",
	  "for the socket (default $" RUN_DIR_VARIABLE ", or " DEFAULT_RUN_DIR ")", option_text,
	  AT(run_dir) },
	{ 0 },
};

static int check(const struct govern_opts *opts, struct error *err)
{
	if (opts->restores_idle && opts->session.command)
		return error_input(err, "--restore-idle starts nothing; leave the command out");
	if (opts->restores_idle)
		return 0;
	if (opts->settings.idle_poll && opts->settings.never)
		return error_input(err, "--never changes nothing, and --idle-poll must try polling "
					"to judge it; give one of them");
	if (opts->settings.idle_poll && opts->settings.policy == POLICY_SYSTRAP)
		return error_input(err, "--policy systrap cannot prove that polling pays; "
					"use --idle-poll with the default policy");
	if (!opts->session.command && !selection_by_membership(&opts->session.selection))
		return error_input(err,
				   "govern needs a group; "
				   "give -p PID, -c CGROUP, --unit, --pod, --container or -- CMD");
	if (opts->preload && !opts->session.command)
		return error_input(err,
				   "--preload works only as a program starts; give it as -- CMD");
	if (opts->exec && !opts->session.command)
		return error_input(err, "--exec needs a command to become; give it as -- CMD");
	if (opts->watch.style.bucket_ns > FASTPATH_BUCKET_LIMIT_NS)
		return error_input(err,
				   "--bucket is too wide to judge wakeups by; give 1s or less");
	return 0;
}

int govern_options_parse(const struct command *command, int argc, char **argv,
			 struct govern_opts *opts, struct error *err)
{
	const struct option_group groups[] = {
		{ govern_options, opts },
		{ selector_options, &opts->session },
		{ command_options, &opts->session },
		{ interval_options, &opts->session },
		{ run_options, &opts->session },
		{ counting_options, &opts->watch },
		{ table_options, &opts->watch },
		{ 0 },
	};
	struct arguments args;

	*opts = (struct govern_opts){
		.session.lacks_all = true,
		.watch = watch_defaults(),
		.settings = FASTPATH_DEFAULTS,
		.pin_dir = DEFAULT_PIN_DIR,
		.run_dir = default_run_dir(),
	};
	if (options_parse(command, groups, argc, argv, &args, err) ||
	    session_options_finish(&opts->session, &args, 0, err))
		return -EINVAL;
	/* Here --bucket also sets the policy's windows, so it needs no --hist linear. */
	opts->watch.bucket_given = false;
	if (watch_options_finish(&opts->watch, opts->session.json, err) || check(opts, err))
		return -EINVAL;
	/* Each of these is a request for the kernel's figures. */
	opts->exact |= opts->settings.never || opts->session.interval_ns ||
		       opts->settings.policy == POLICY_SYSTRAP;
	opts->settings.counts_progress = opts->settings.policy == POLICY_ADAPTIVE;
	opts->settings.seed = (uint32_t)monotonic_ns();
	opts->settings.needs_client = opts->preload || opts->settings.idle_poll;
	opts->rules.bucket_ns = opts->watch.style.bucket_ns;
	opts->settings.bucket_ns = (uint32_t)opts->watch.style.bucket_ns;
	return 0;
}
