#include "hist/recipe/commands.h"

#include <stdio.h>

#include "base/units.h"
#include "hist/recipe/shell.h"

enum {
	MAX_NESTED_SHELLS = 2
};

/* The tokens of one command that are still to be read. */
struct command_text {
	struct recipe_commands *commands;
	const struct source *source;
	const struct token *at, *end;
	unsigned int line, depth;
};

/* A file of tracefs, wherever that is mounted: only the end of its path counts. */
struct tracefs_file {
	char path[RECIPE_PATH_SIZE];
	const char *name;
	const char *event; /* the two directories above it, or NULL */
};

int recipe_commands_add(struct recipe_commands *commands, struct recipe_command command,
			const char *event, const char *text, struct error *err)
{
	if (commands->list.count == RECIPE_MAX_COMMANDS)
		return error_input(err, "a recipe has at most %d commands", RECIPE_MAX_COMMANDS);
	command.event = strdup(event ? event : "");
	command.text = strdup(text ? text : "");
	if (command.event && command.text && vector_push(&commands->list, command))
		return 0;
	free(command.event);
	free(command.text);
	return error_no_memory(err);
}

void recipe_commands_truncate(struct recipe_commands *commands, size_t count)
{
	while (commands->list.count > count) {
		struct recipe_command *command = &commands->list.items[--commands->list.count];

		free(command->event);
		free(command->text);
	}
	if (!count) {
		free(commands->list.items);
		memset(&commands->list, 0, sizeof(commands->list));
	}
}

static int add(struct command_text *c, struct recipe_command command, const char *event,
	       const char *text)
{
	command.line = c->line;
	return recipe_commands_add(c->commands, command, event, text, c->source->err);
}

static int skip(struct command_text *c, const char *why)
{
	return add(c, (struct recipe_command){ .kind = RECIPE_SKIPPED }, NULL, why);
}

/* Where an error about the next token points. */
static const char *here(const struct command_text *c)
{
	return c->at < c->end ? c->at->at : c->end[-1].at;
}

static bool take(struct command_text *c, enum token_kind kind)
{
	return c->at < c->end && c->at->kind == kind && c->at++;
}

static bool take_word(struct command_text *c, const char *word)
{
	return c->at < c->end && !strcmp(c->at->word, word) && take(c, TOKEN_WORD);
}

static bool is_one_of(const char *word, const char *const *words)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words;
}

static int expect_end(struct command_text *c)
{
	return c->at == c->end ? 0 : source_fail(c->source, here(c), "expected the command's end");
}

static int take_path(struct command_text *c, char path[RECIPE_PATH_SIZE])
{
	const struct token *token = c->at;
	struct span rest, part;
	size_t used;

	if (!take(c, TOKEN_WORD))
		return source_fail(c->source, here(c), "expected a path");
	used = snprintf(path, RECIPE_PATH_SIZE, "%s",
			*token->word == '/' ? "" : c->commands->directory);
	for (rest = span_of(token->word); span_split(&rest, '/', &part);) {
		if (used + span_length(part) + 2 > RECIPE_PATH_SIZE)
			return source_fail(c->source, token->at, "a path has at most %d bytes",
					   RECIPE_PATH_SIZE - 1);
		if (span_is(part, ".."))
			used = used ? (size_t)(strrchr(path, '/') - path) : 0;
		else if (!span_empty(part) && !span_is(part, "."))
			used += sprintf(path + used, "/%.*s", span_length(part), part.at);
		path[used] = 0;
	}
	return 0;
}

static int take_file(struct command_text *c, struct tracefs_file *file)
{
	char *slash;

	if (take_path(c, file->path))
		return -EINVAL;
	slash = strrchr(file->path, '/');
	file->name = slash ? slash + 1 : "";
	if (slash)
		*slash = 0;
	for (int up = 0; slash && up < 2; up++)
		slash = memrchr(file->path, '/', slash - file->path);
	file->event = slash ? slash + 1 : NULL;
	return 0;
}

static int fail_no_event(struct command_text *c, const char *name)
{
	return source_fail(c->source, c->at[-1].at,
			   "which event is this? write events/SUBSYSTEM/EVENT/%s", name);
}

static int write_file(struct command_text *c, const char *text, bool replace)
{
	static const char *const no_effect[] = { "enable",	"tracing_on",	  "trace",
						 "trace_clock", "current_tracer", "buffer_size_kb",
						 NULL };
	struct recipe_command synthetic = { .kind = RECIPE_SYNTHETIC };
	struct span rest = span_trim(span_of(text));
	struct tracefs_file file;
	char definition[SHELL_LINE_MAX + 1];
	bool removes;

	if (take_file(c, &file))
		return -EINVAL;
	if (!strcmp(file.name, "trigger"))
		return file.event ? add(c,
					(struct recipe_command){ .kind = RECIPE_TRIGGER,
								 .replace = replace },
					file.event, text)
				  : fail_no_event(c, "trigger");
	if (!strcmp(file.name, "synthetic_events"))
		return span_empty(rest) ? 0 : add(c, synthetic, NULL, text);
	removes = span_take(&rest, "!") || span_take(&rest, "-:");
	if (!strcmp(file.name, "dynamic_events") && (span_take(&rest, "s:") || removes)) {
		span_take(&rest, "synthetic/");
		snprintf(definition, sizeof(definition), "%s%s", removes ? "!" : "", rest.at);
		return add(c, synthetic, NULL, definition);
	}
	if (is_one_of(file.name, no_effect))
		return skip(c, "wakelat does not use ftrace's buffer, so it needs no such setting");
	return source_fail(c->source, c->at[-1].at, "%s",
			   strstr(file.name, "_events")
				   ? "wakelat makes no probes here; make this one first, with perf "
				     "probe or by running the line yourself"
				   : "a recipe writes only to an event's trigger file and to "
				     "synthetic_events");
}

static int read_echo(struct command_text *c)
{
	char text[SHELL_LINE_MAX + SHELL_MAX_TOKENS] = "", *end = text;
	bool replace;
	int result;

	while (take_word(c, "-n") || take_word(c, "-e"))
		;
	while (take(c, TOKEN_WORD))
		end = stpcpy(stpcpy(end, end == text ? "" : " "), c->at[-1].word);
	if (c->at == c->end)
		return !strstr(text, "hist:") ? 0
					      : source_fail(c->source, here(c),
							    "this goes nowhere; add "
							    ">> events/SUBSYSTEM/EVENT/trigger");
	if (!take(c, TOKEN_PIPE)) {
		replace = c->at++->kind == TOKEN_REPLACE;
		if (write_file(c, text, replace))
			return -EINVAL;
		return expect_end(c);
	}
	take_word(c, "sudo");
	if (!take_word(c, "tee"))
		return source_fail(c->source, here(c), "a recipe pipes echo only into tee");
	replace = !take_word(c, "-a") && !take_word(c, "--append");
	result = write_file(c, text, replace);
	if (take(c, TOKEN_REPLACE))
		take_word(c, "/dev/null");
	return result ? result : expect_end(c);
}

static int read_cat(struct command_text *c)
{
	static const char *const descriptive[] = { "format",	       "trigger",
						   "synthetic_events", "dynamic_events",
						   "error_log",	       NULL };
	struct tracefs_file file;
	int result;

	do {
		if (take_file(c, &file))
			return -EINVAL;
		if (!strcmp(file.name, "hist"))
			result = file.event ? add(c, (struct recipe_command){ .kind = RECIPE_SHOW },
						  file.event, NULL)
					    : fail_no_event(c, "hist");
		else if (is_one_of(file.name, descriptive))
			result = skip(
				c, "only hist files are printed; --list shows an event's fields");
		else
			result = source_fail(c->source, c->at[-1].at,
					     "a recipe reads only an event's hist file");
	} while (!result && c->at < c->end && c->at->kind == TOKEN_WORD);
	if (result || c->at == c->end)
		return result;
	return skip(c, "what follows the file's name is not run; the whole table is printed");
}

static int read_sleep(struct command_text *c)
{
	struct recipe_command command = { .kind = RECIPE_SLEEP };
	const char *time;

	if (!take(c, TOKEN_WORD))
		return source_fail(c->source, here(c), "expected a time, as in sleep 5");
	time = c->at[-1].word;
	if ((*time != '0' || time[strspn(time, "0.")]) &&
	    parse_duration(time, NS_PER_S, &command.sleep_ns, c->source->err)) {
		source_point(c->source, c->at[-1].at);
		return -EINVAL;
	}
	if (expect_end(c))
		return -EINVAL;
	return add(c, command, NULL, NULL);
}

static int read_cd(struct command_text *c)
{
	char path[RECIPE_PATH_SIZE];

	if (take_path(c, path) || expect_end(c))
		return -EINVAL;
	memcpy(c->commands->directory, path, sizeof(path));
	return 0;
}

static int read_line(struct command_text c, const char *line, struct error *err);

static int read_nested(struct command_text *c)
{
	struct command_text inner = *c;
	int result;

	if (++inner.depth > MAX_NESTED_SHELLS || !take_word(c, "-c") || !take(c, TOKEN_WORD))
		return source_fail(c->source, here(c), "expected -c and a plain command in quotes");
	result = read_line(inner, c->at[-1].word, c->source->err);
	if (result > 0)
		return source_fail(c->source, c->at[-1].at, "the command in here is not complete");
	return result ? result : expect_end(c);
}

/* What a script does on its way to tracefs, and wakelat has done already. */
static bool is_preparation(const struct command_text *c)
{
	static const char *const commands[] = { "set", "mount", "su", "-i", "-s", NULL };
	const char *word = c->at->word;

	while (is_name_byte(*word))
		word++;
	return is_one_of(c->at->word, commands) || (*word == '=' && c->at + 1 == c->end);
}

static int read_command(struct command_text *c)
{
	static const char *const known[] = { "echo", "cat", "sleep", "cd", NULL };

	take_word(c, "sudo");
	if (c->at == c->end || is_preparation(c))
		return 0;
	if (take_word(c, "echo"))
		return read_echo(c);
	if (take_word(c, "cat"))
		return read_cat(c);
	if (take_word(c, "sleep"))
		return read_sleep(c);
	if (take_word(c, "cd"))
		return read_cd(c);
	if (take_word(c, "sh") || take_word(c, "bash"))
		return read_nested(c);
	if (c->at + 1 < c->end && !strcmp(c->at[1].word, "probe") && take_word(c, "perf"))
		return skip(c, "wakelat runs no commands; the probe must exist already");
	return source_fail(
		c->source, here(c),
		"a recipe has only echo, cat, sleep and cd, and is never run by a shell%s",
		*hint_among(c->at->word, known).text ? hint_among(c->at->word, known).text
						     : "; to trace a command, give it after --");
}

static int read_line(struct command_text c, const char *line, struct error *err)
{
	const struct source source = { line, err };
	struct tokens tokens;
	int result = shell_split(&source, &tokens);
	const struct token *last = tokens.items + tokens.count;

	c.source = &source;
	for (c.at = tokens.items; !result && c.at < last; c.at = c.end + (c.end < last)) {
		for (c.end = c.at; c.end < last && c.end->kind != TOKEN_SEPARATOR;)
			c.end++;
		result = read_command(&c);
	}
	return result;
}

int recipe_commands_parse(struct recipe_commands *commands, const char *line, unsigned int number,
			  struct error *err)
{
	size_t before = commands->list.count;
	int result =
		read_line((struct command_text){ .commands = commands, .line = number }, line, err);

	if (result)
		recipe_commands_truncate(commands, before);
	return result;
}
