#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/name.h"
#include "cli/options.h"
#include "cmd/govern/print_decisions.h"

extern const struct command status_command;

struct status_options {
	const char *pin_dir;
	const char *name;
	bool json;
};

static const struct option_spec specs[] = {
	{ "pin-dir", 0, "DIR", "where the map is pinned (default " DEFAULT_PIN_DIR ")", option_text,
	  offsetof(struct status_options, pin_dir) },
	{ "json", 0, NULL, "one JSON object a group", option_flag,
	  offsetof(struct status_options, json) },
	{ 0 },
};

/* Returns the number of entries. No map is the same as an empty one. */
static int read_entries(const char *dir, struct decision_entry *entries, struct error *err)
{
	int fd = decisions_open(dir, DECISIONS_READ, err);
	int count;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	count = decisions_list(fd, entries, err);
	close(fd);
	return count;
}

static int print_entries(const struct status_options *options, const struct decision_entry *entries,
			 int count, struct error *err)
{
	uint64_t now_ns = monotonic_ns();
	int printed = 0;

	for (const struct decision_entry *entry = entries; entry < entries + count; entry++) {
		if (options->name && strncmp(options->name, entry->group.name, GROUP_NAME_SIZE))
			continue;
		if (!printed++ && !options->json)
			decisions_print_heading(stdout);
		(options->json ? decisions_print_json : decisions_print_text)(stdout, entry,
									      now_ns);
	}
	if (!printed && options->name)
		return error_fail(err, -ENOENT,
				  "no group in %s is named '%s'; 'wakelat status' lists them",
				  options->pin_dir, options->name);
	if (!printed)
		note("no decisions in %s; 'wakelat govern' publishes them", options->pin_dir);
	return 0;
}

static int run(int argc, char **argv, struct error *err)
{
	struct status_options options = { .pin_dir = DEFAULT_PIN_DIR };
	const struct option_group groups[] = { { specs, &options }, { 0 } };
	struct decision_entry *entries;
	struct arguments args;
	int result = options_parse(&status_command, groups, argc, argv, &args, err);

	if (result)
		return result;
	if (args.count > 1 || args.command)
		return error_input(err,
				   "status takes one group's name at most; leave it out for all");
	options.name = args.count ? args.words[0] : NULL;
	entries = calloc(WAKELAT_GROUPS_MAX, sizeof(*entries));
	if (!entries)
		return error_no_memory(err);
	result = read_entries(options.pin_dir, entries, err);
	if (result >= 0)
		result = print_entries(&options, entries, result, err);
	free(entries);
	return result;
}

const struct command status_command = {
	.name = "status",
	.summary = "print the decisions in the pinned map",
	.usage = "[OPTIONS] [NAME]",
	.description = "Prints each governed group's state, how long each role may spin before it\n"
		       "parks, and what is left of the lease. An expired lease means that its\n"
		       "governor died: park.\n",
	.examples = "  wakelat status                 every group\n"
		    "  wakelat status --json redis    one group; fails if it is not there\n",
	.run = run,
};
