#include "cli/announce.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "probe/describe.h"
#include "probe/matcher.h"
#include "probe/no_match.h"

void announce(const char *what, const struct session_opts *opts, const struct selector *selector)
{
	const struct selection *whom = selector_selection(selector);
	char parts[1024];

	if (whom->unit_was_preferred)
		note(UNIT_PREFERRED_FORMAT, whom->target, whom->unit);
	selection_describe(whom, parts, sizeof(parts));
	fputs("Tracing ", stderr);
	text_print_message(stderr, what);
	text_print_message(stderr, parts);
	if (whom->by_cpu)
		fputs(" on the chosen CPUs", stderr);
	if (selector_in_pid_namespace(selector))
		fputs(" in this pid namespace", stderr);
	if (opts->interval_ns && !opts->prints_no_reports)
		fprintf(stderr, ", a report every %s",
			format_exact_duration(opts->interval_ns).text);
	if (opts->count)
		fprintf(stderr, ", %" PRIu64 " in all", opts->count);
	if (opts->duration_ns)
		fprintf(stderr, ", for %s", format_exact_duration(opts->duration_ns).text);
	if (opts->command)
		fprintf(stderr, "%s until the command ends.\n", opts->duration_ns ? " or" : ",");
	else
		fputs("; Ctrl-C ends it.\n", stderr);
}

void announce_gaps(const struct session_opts *opts, struct selector *selector)
{
	char text[NO_MATCH_SIZE];

	if (opts->explains_no_match || opts->command)
		return;
	if (selector_no_match(selector, text, sizeof(text)))
		note("so far, %s", text);
	else if (selector_omissions(selector, text, sizeof(text)))
		note("%s", text);
}

void announce_losses(const struct session_opts *opts, struct selector *selector)
{
	uint64_t lost = selector_lost_descendants(selector);
	char text[NO_MATCH_SIZE];

	if (!opts->explains_no_match && selector_no_match(selector, text, sizeof(text)))
		note("%s", text);
	if (lost)
		note("up to %" PRIu64
		     " of the command's threads were not measured, nor their descendants, as the "
		     "kernel lacked memory or skipped a probe; select them with -c instead",
		     lost);
	if (selector_overflowed(selector))
		note("more cgroups matched than can be followed, and some were not measured; "
		     "select their common ancestor with -c instead");
}
