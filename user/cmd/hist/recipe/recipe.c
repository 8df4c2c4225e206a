#include "cmd/hist/recipe/recipe.h"

#include <ctype.h>
#include <stdio.h>

static const struct {
	const char *typographic;
	char plain; /* 0 drops it */
} lookalikes[] = {
	{ "\u2018", '\'' }, { "\u2019", '\'' }, { "\u201a", '\'' }, { "\u2032", '\'' },
	{ "\u201c", '"' },  { "\u201d", '"' },	{ "\u201e", '"' },  { "\u2033", '"' },
	{ "\u00a0", ' ' },  { "\u202f", ' ' },	{ "\u2013", '-' },  { "\u2212", '-' },
	{ "\ufeff", 0 },    { "\u200b", 0 },
};

/* Takes a terminal's colour code, or the sequence by which a prompt sets the window's title. */
static bool take_escape(struct span *rest)
{
	if (span_take(rest, "\033]")) {
		while (!span_empty(*rest) && !span_take(rest, "\a") && !span_take(rest, "\033\\"))
			rest->at++;
		return true;
	}
	if (!span_take(rest, "\033[") && !span_take(rest, "\033("))
		return false;
	while (span_peek(*rest) >= ' ' && span_peek(*rest) < '@')
		rest->at++;
	rest->at += !span_empty(*rest);
	return true;
}

static void make_plain(char *line)
{
	for (struct span rest = span_of(line); !span_empty(rest);) {
		size_t i = 0;

		if (take_escape(&rest))
			continue;
		while (i < ARRAY_SIZE(lookalikes) && !span_take(&rest, lookalikes[i].typographic))
			i++;
		if (i == ARRAY_SIZE(lookalikes))
			*line++ = *rest.at++;
		else if (lookalikes[i].plain)
			*line++ = lookalikes[i].plain;
	}
	*line = 0;
}

static struct span take_word(struct span *rest)
{
	struct span word = { rest->at, rest->at };

	while (word.end < rest->end && !isspace((unsigned char)*word.end))
		word.end++;
	rest->at = word.end;
	span_skip_space(rest);
	return word;
}

static bool contains(struct span span, const char *text)
{
	return memmem(span.at, span_size(span), text, strlen(text));
}

/* Takes "#", "$", "root@host:/dir#" or "[root@host dir]#". Returns whether there was one. */
static bool take_prompt(struct span *line)
{
	struct span rest = *line, word = take_word(&rest);

	if (span_peek(word) == '[' && !contains(word, "]"))
		word.end = take_word(&rest).end;
	if (span_empty(word) || !strchr("#$", word.end[-1]))
		return false;
	if (span_size(word) > 1 && !contains(word, "@") && !contains(word, ":") &&
	    !contains(word, "-"))
		return false;
	*line = rest;
	return true;
}

/* "# " starts both root's commands and comments, such as "# sleep for a while". */
static bool reads_like_command(struct span line)
{
	struct span rest = line, verb = take_word(&rest), object;
	bool ends;

	if (span_is(verb, "sudo"))
		verb = take_word(&rest);
	object = take_word(&rest);
	ends = span_empty(rest) || strchr(";&|#>", *rest.at) || object.end[-1] == ';';
	if (span_is(verb, "echo"))
		return contains(line, "hist:") || contains(line, ">") || contains(line, "tee ") ||
		       span_peek(object) == '\'' || span_peek(object) == '"' ||
		       line.end[-1] == '\\';
	if (span_is(verb, "printf"))
		return contains(line, ">");
	if (span_is(verb, "cat"))
		return contains(object, "/") || span_is(object, "\\") ||
		       (ends && (contains(object, "hist") || contains(object, "trace") ||
				 span_is(object, "snapshot")));
	if (span_is(verb, "sleep"))
		return ends && (isdigit(span_peek(object)) || span_peek(object) == '.');
	if (span_is(verb, "cd"))
		return ends && !span_empty(object);
	return ((span_is(verb, "sh") || span_is(verb, "bash")) && span_is(object, "-c")) ||
	       (span_is(verb, "perf") && span_is(object, "probe"));
}

static bool is_table_line(struct span line)
{
	static const char *const starts[] = { "{ ",	  "}",	  "Totals:",  "Hits:", "Entries:",
					      "Dropped:", "max:", "changed:", "..." };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (span_take(&line, starts[i]))
			return true;
	return span_is(line, ".") || (contains(line, "+0x") && contains(line, "/0x"));
}

/* Leaves the command in `line`. False for a comment, or for output that was pasted with it. */
static bool find_command(struct recipe *recipe, struct span *line)
{
	bool may_be_comment = span_peek(*line) == '#';

	if (take_prompt(line)) {
		if (span_empty(*line) || (may_be_comment && !reads_like_command(*line)))
			return false;
		recipe->in_transcript = true;
		return true;
	}
	if (recipe->commands->block_depth && span_peek(*line) == '}')
		return true;
	if (span_empty(*line) || may_be_comment || is_table_line(*line))
		return false;
	return !recipe->in_transcript || reads_like_command(*line);
}

/*
 * The kernel's documentation breaks lines inside quotes and indents the rest, though a trigger has
 * no spaces. Inside quotes a space is kept only between two words, or before a filter.
 */
static bool needs_space(const struct recipe *recipe, struct span next)
{
	size_t length = strlen(recipe->command);
	struct span first = take_word(&(struct span){ next.at, next.end });

	if (!length)
		return false;
	if (!recipe->in_quotes || span_is(first, "if") || strstr(recipe->command, " if"))
		return true;
	return !strchr(":,.(=+-*/", recipe->command[length - 1]) &&
	       !strchr(":,.()=+-*/", span_peek(next));
}

/* Returns whether the command goes on in the next line, or a negative errno. */
static int extend_command(struct recipe *recipe, struct span line, struct error *err)
{
	size_t used = strlen(recipe->command);
	bool continued = !span_empty(line) && line.end[-1] == '\\';
	struct tokens tokens;
	int result;

	line = span_trim((struct span){ line.at, line.end - continued });
	if (used + span_size(line) + 2 > sizeof(recipe->command))
		return error_input(err,
				   "the command is longer than %d bytes; is a quote left open?",
				   SHELL_LINE_MAX - 2);
	snprintf(recipe->command + used, sizeof(recipe->command) - used, "%s%.*s",
		 needs_space(recipe, line) ? " " : "", span_size(line), line.at);
	if (continued)
		result = shell_split(&(struct source){ recipe->command, err }, &tokens);
	else
		result = recipe_commands_parse(recipe->commands, recipe->command,
					       recipe->line_number, err);
	recipe->in_quotes = result > 0 && result & SHELL_IN_QUOTES;
	return result < 0 ? result : result || continued;
}

static int read_line(struct recipe *recipe, struct error *err)
{
	bool is_continuation = recipe->command[0];
	struct span line;

	if (!is_continuation)
		recipe->line_number = recipe->lines_read;
	if (memchr(recipe->line, 0, recipe->line_length))
		return error_input(err,
				   "this is not text in UTF-8; if it is UTF-16, save it as UTF-8");
	if (recipe->line_too_long)
		return error_input(err, "the line is longer than %d bytes", SHELL_LINE_MAX - 1);
	recipe->line[recipe->line_length] = 0;
	make_plain(recipe->line);
	line = span_trim(span_of(recipe->line));
	if (!is_continuation && !find_command(recipe, &line))
		return 0;
	/* A shell prompts for the rest of a quote with "> ". */
	if (is_continuation && recipe->in_quotes)
		span_take(&line, "> ");
	return extend_command(recipe, line, err);
}

static int end_line(struct recipe *recipe, struct error *err)
{
	int result;

	recipe->lines_read++;
	result = read_line(recipe, err);
	recipe->line_length = 0;
	recipe->line_too_long = false;
	if (result <= 0)
		recipe->command[0] = 0;
	return MIN(result, 0);
}

int recipe_feed(struct recipe *recipe, struct span *input, struct error *err)
{
	while (!span_empty(*input)) {
		char byte = *input->at++;
		bool ends_crlf = byte == '\n' && recipe->after_return;

		recipe->after_return = byte == '\r';
		if (ends_crlf)
			continue;
		if (byte == '\n' || byte == '\r')
			return end_line(recipe, err);
		if (recipe->line_length + 1 < sizeof(recipe->line))
			recipe->line[recipe->line_length++] = byte;
		else
			recipe->line_too_long = true;
	}
	return 0;
}

int recipe_finish(struct recipe *recipe, struct error *err)
{
	int result = end_line(recipe, err);

	if (result || !recipe->command[0])
		return result;
	return source_fail(&((struct source){ recipe->command, err }), strchr(recipe->command, 0),
			   "the recipe ends %s",
			   recipe->in_quotes ? "inside a quote; close it"
					     : "in the middle of a command");
}
