/* wakelat report: an HTML page from saved JSON lines. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cmd/report/page.h"
#include "cmd/report/run_reader.h"

extern const struct command report_command;

struct report_opts {
	const char *output;
	const char *since;
	const char *until;
	struct time_span span;
	bool comparing;
};

#define AT(member) offsetof(struct report_opts, member)

static const struct option_spec report_specs[] = {
	{ "output", 'o', "FILE", "write the page to FILE, not to standard output", option_text,
	  AT(output) },
	{ "since", 0, "TIME", "of a history, start here: an age or a date", option_text,
	  AT(since) },
	{ "until", 0, "TIME", "of a history, end here", option_text, AT(until) },
	{ 0 },
};

static bool is_directory(const char *path)
{
	struct stat status;

	return strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode);
}

static bool is_same_file(const char *input, const char *output)
{
	struct stat in, out;

	if (!output || (strcmp(input, "-") != 0 ? stat(input, &in) : fstat(STDIN_FILENO, &in)))
		return false;
	return !stat(output, &out) && S_ISREG(in.st_mode) && in.st_dev == out.st_dev &&
	       in.st_ino == out.st_ino;
}

static int read_file(const char *path, const struct report_opts *opts, struct saved_run *run,
		     struct error *err)
{
	struct line_reader *in;
	int result = line_reader_open(path, RUN_MAX_LINE_BYTES, &in, err);

	if (result)
		return result;
	if (is_same_file(path, opts->output))
		result = error_input(err, "the page would overwrite it; give -o another name");
	else
		result = run_read(in, opts->comparing, run, err);
	line_reader_free(in);
	if (result)
		error_prefix(err, "%s: ", input_name(path));
	return result;
}

static int load_run(const char *path, const struct report_opts *opts, struct page_run *into,
		    struct error *err)
{
	int result = is_directory(path) ? run_read_history(path, opts->span, &into->run, err)
					: read_file(path, opts, &into->run, err);

	into->name = input_name(path);
	foreach (notice, &into->run.notices)
		note("%s: %s", into->name, *notice);
	return result;
}

static bool kinds_differ(const struct saved_run *a, const struct saved_run *b)
{
	return !a->columns.all.reports != !b->columns.all.reports;
}

static bool keys_differ(const struct saved_run *a, const struct saved_run *b)
{
	return a->rows.count && b->rows.count && a->key_mask != b->key_mask;
}

/* The file is opened only now, so that bad input leaves an older page as it was. */
static int save_page(const char *output, struct page_run *runs, size_t count, struct error *err)
{
	struct output *out = NULL;
	int result = output_new(output, "-o", &out, err);

	if (!result)
		result = output_begin(out, err);
	if (!result && page_write(output_stream(out), runs, count))
		result = error_no_memory(err);
	if (!result)
		result = output_flush(out, err);
	output_free(out);
	return result == -EPIPE ? 0 : result;
}

static int check_arguments(struct report_opts *opts, const struct arguments *args,
			   struct error *err)
{
	if (args->count < 1 || args->count > PAGE_MAX_RUNS || args->command)
		return error_input(err, "report takes one file of JSON lines or a history's "
					"directory, or two to compare; join more with: "
					"cat FILE... | wakelat report - -o run.html");
	if ((opts->since || opts->until) && !is_directory(args->words[0]) &&
	    !is_directory(args->words[args->count - 1]))
		return error_input(err, "--since and --until are for a history's directory; for a "
					"file, zoom in on the page");
	if (parse_span(opts->since, opts->until, clock_ns(CLOCK_REALTIME), &opts->span, err))
		return -EINVAL;
	if (opts->output && !strcmp(opts->output, "-"))
		opts->output = NULL;
	else if (!opts->output && isatty(STDOUT_FILENO))
		return error_input(err, "the page is HTML; name a file for it with -o run.html");
	opts->comparing = args->count > 1;
	return 0;
}

static int run_report(int argc, char **argv, struct error *err)
{
	struct report_opts opts = { 0 };
	const struct option_group groups[] = { { report_specs, &opts }, { 0 } };
	struct page_run runs[PAGE_MAX_RUNS] = { { .run = run_empty() }, { .run = run_empty() } };
	struct arguments args;
	int result = options_parse(&report_command, groups, argc, argv, &args, err);

	if (result || (result = check_arguments(&opts, &args, err)))
		return result;
	for (int i = 0; i < args.count && !result; i++)
		result = load_run(args.words[i], &opts, &runs[i], err);
	if (!result && opts.comparing && kinds_differ(&runs[0].run, &runs[1].run))
		result =
			error_input(err, "one run is from watch or govern and the other is not, so "
					 "they cannot be compared; to see both on one time axis: "
					 "cat FILE... | wakelat report - -o run.html");
	if (!result && keys_differ(&runs[0].run, &runs[1].run))
		result = error_input(err,
				     "the two runs have different keys, so their rows cannot be "
				     "paired; record both with the same --keys");
	if (!result)
		result = save_page(opts.output, runs, args.count, err);
	for (int i = 0; i < args.count; i++)
		run_release(&runs[i].run);
	return result;
}

const struct command report_command = {
	.name = "report",
	.summary = "make an HTML page from saved JSON lines or a history",
	.usage = "RUN [AFTER] [-o FILE]",
	.description =
		"Writes one page that needs no other file and no network. For watch and govern: a\n"
		"heat map, percentiles, the governor's states, and a table of rows. For why, slow\n"
		"and a history: findings, causes over time, who was behind whom, and the stalls.\n"
		"RUN is a history's directory, or a file of JSON lines, which may be compressed\n"
		"with gzip or joined from several. '-' is standard input. Two are shown as\n"
		"before against after.\n",
	.examples = "  sudo wakelat watch --json -i 1 -d 10m -o run.jsonl\n"
		    "  wakelat report run.jsonl -o run.html\n"
		    "  wakelat report before.jsonl after.jsonl.gz -o change.html\n"
		    "  sudo wakelat report /var/lib/wakelat --since 2h -o history.html\n",
	.run = run_report,
};
