/* wakelat report: an HTML page from saved JSON lines. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/output.h"
#include "html/page.h"
#include "html/run_reader.h"

extern const struct command report_command;

static const struct option_spec report_specs[] = {
	{ "output", 'o', "FILE", "write the page to FILE, not to standard output", option_text, 0 },
	{ 0 },
};

static bool is_same_file(const char *input, const char *output)
{
	struct stat in, out;

	if (!output || (strcmp(input, "-") != 0 ? stat(input, &in) : fstat(STDIN_FILENO, &in)))
		return false;
	return !stat(output, &out) && S_ISREG(in.st_mode) && in.st_dev == out.st_dev &&
	       in.st_ino == out.st_ino;
}

static int load_run(const char *path, const char *output, bool comparing, struct page_run *into,
		    struct error *err)
{
	struct line_reader *in;
	int result = line_reader_open(path, RUN_MAX_LINE_BYTES, &in, err);

	if (result)
		return result;
	into->name = input_name(path);
	if (is_same_file(path, output))
		result = error_input(err, "the page would overwrite it; give -o another name");
	else
		result = run_read(in, comparing, &into->run, err);
	line_reader_free(in);
	if (result)
		error_prefix(err, "%s: ", into->name);
	foreach (notice, &into->run.notices)
		note("%s: %s", into->name, *notice);
	return result;
}

static bool keys_differ(const struct run *a, const struct run *b)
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

static int run_report(int argc, char **argv, struct error *err)
{
	const char *output = NULL;
	const struct option_group groups[] = { { report_specs, &output }, { 0 } };
	struct page_run runs[PAGE_MAX_RUNS] = { { .run = run_empty() }, { .run = run_empty() } };
	struct arguments args;
	int result = options_parse(&report_command, groups, argc, argv, &args, err);

	if (result)
		return result;
	if (args.count < 1 || args.count > PAGE_MAX_RUNS || args.command)
		return error_input(err, "report takes one file of JSON lines, or two to compare: "
					"wakelat report RUN.jsonl -o run.html");
	if (output && !strcmp(output, "-"))
		output = NULL;
	else if (!output && isatty(STDOUT_FILENO))
		return error_input(err, "the page is HTML; name a file for it with -o run.html");

	for (int i = 0; i < args.count && !result; i++)
		result = load_run(args.words[i], output, args.count > 1, &runs[i], err);
	if (!result && keys_differ(&runs[0].run, &runs[1].run))
		result = error_input(err,
				     "the two runs have different keys, so their rows cannot be "
				     "paired; record both with the same --keys");
	if (!result)
		result = save_page(output, runs, args.count, err);
	for (int i = 0; i < args.count; i++)
		run_release(&runs[i].run);
	return result;
}

const struct command report_command = {
	.name = "report",
	.summary = "make an HTML page from the JSON lines of watch, govern, why or slow",
	.usage = "RUN.jsonl [AFTER.jsonl] [-o FILE]",
	.description =
		"Writes one page that needs no other file and no network. For watch and govern: a\n"
		"heat map, percentiles, the governor's states, and a table of rows. For why and\n"
		"slow: findings, causes over time, who was behind whom, and the stalls.\n"
		"Two files are shown as before against after. A file may be compressed with gzip,\n"
		"or joined from several. '-' is standard input. Needs no root.\n",
	.examples = "  sudo wakelat watch --json -i 1 -d 10m -o run.jsonl\n"
		    "  wakelat report run.jsonl -o run.html\n"
		    "  wakelat report before.jsonl after.jsonl.gz -o change.html\n"
		    "  cat watch.jsonl slow.jsonl | wakelat report - -o both.html\n",
	.run = run_report,
};
