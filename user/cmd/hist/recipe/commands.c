#include "cmd/hist/recipe/commands.h"

#include <stdio.h>

#include "base/units.h"
#include "cmd/hist/recipe/shell.h"

enum {
	MAX_NESTED_SHELLS = 2
};

/* The tokens of one command that are still to be read. */
struct command_text {
	struct recipe_commands *commands;
	const struct source *source;
	const struct token *at, *end;
	unsigned int line, depth;
	bool is_conditional; /* it follows ||, or stands in a block */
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

/* One note for a line is enough. */
static int skip(struct command_text *c, const char *why)
{
	char note[NEAREST_PHRASE_SIZE + 128];

	if (c->commands->skipped_line == c->line)
		return 0;
	c->commands->skipped_line = c->line;
	snprintf(note, sizeof(note), "skipped: %s", why);
	return add(c, (struct recipe_command){ .kind = RECIPE_SKIPPED }, NULL, note);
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
		if (used + span_size(part) + 2 > RECIPE_PATH_SIZE)
			return source_fail(c->source, token->at, "a path has at most %d bytes",
					   RECIPE_PATH_SIZE - 1);
		if (span_is(part, ".."))
			used = used ? (size_t)(strrchr(path, '/') - path) : 0;
		else if (!span_empty(part) && !span_is(part, "."))
			used += sprintf(path + used, "/%.*s", span_size(part), part.at);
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

/* Whether writing to a file of this name would change what the kernel's tables count. */
static bool shapes_tables(const char *path)
{
	static const char *const names[] = {
		"trigger",	 "synthetic_events", "dynamic_events",	      "kprobe_events",
		"uprobe_events", "set_event_pid",    "set_event_notrace_pid", NULL
	};
	const char *slash = strrchr(path, '/');

	return is_one_of(slash ? slash + 1 : path, names);
}

/* Errs towards yes: to skip such a command would give other tables than its author saw. */
static bool changes_tables(const struct command_text *c)
{
	bool has_trigger = false, redirects = false;

	for (const struct token *token = c->at; token < c->end; token++) {
		has_trigger |= strstr(token->word, "hist:") != NULL;
		redirects |= token->kind == TOKEN_REPLACE || token->kind == TOKEN_APPEND ||
			     !strcmp(token->word, "tee");
		if ((redirects && shapes_tables(token->word)) ||
		    (strchr(token->word, '>') && strstr(token->word, "/trigger")))
			return true;
	}
	return has_trigger && redirects;
}

/* Triggers that act only on ftrace's buffer. */
static bool is_for_buffer(struct span text)
{
	static const char *const kinds[] = { "enable_event", "disable_event", "traceon",
					     "traceoff",     "snapshot",      "stacktrace" };

	span_take(&text, "!");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (span_take(&text, kinds[i]))
			return !is_name_byte(span_peek(text));
	return false;
}

static int write_trigger(struct command_text *c, const char *event, const char *text, bool replace)
{
	const struct recipe_command command = { .kind = RECIPE_TRIGGER, .replace = replace };

	if (!event)
		return fail_no_event(c, "trigger");
	if (!is_for_buffer(span_trim(span_of(text))))
		return add(c, command, event, text);
	if (replace && add(c, command, event, ""))
		return -ENOMEM;
	return skip(c, "this trigger acts on ftrace's buffer, which wakelat does not use");
}

static int write_file(struct command_text *c, const char *text, bool replace)
{
	struct recipe_command synthetic = { .kind = RECIPE_SYNTHETIC };
	struct span rest = span_trim(span_of(text));
	struct tracefs_file file;
	char definition[SHELL_LINE_MAX + 1];
	bool removes;

	if (take_file(c, &file))
		return -EINVAL;
	if (!strcmp(file.name, "trigger"))
		return write_trigger(c, file.event, text, replace);
	if (!shapes_tables(file.name))
		return source_fail(c->source, c->at[-1].at,
				   "a trigger goes to events/SUBSYSTEM/EVENT/trigger");
	if (span_empty(rest))
		return 0;
	if (!strcmp(file.name, "synthetic_events"))
		return add(c, synthetic, NULL, text);
	removes = span_take(&rest, "!") || span_take(&rest, "-:");
	if (!strcmp(file.name, "dynamic_events") && (span_take(&rest, "s:") || removes)) {
		span_take(&rest, "synthetic/");
		snprintf(definition, sizeof(definition), "%s%s", removes ? "!" : "", rest.at);
		return add(c, synthetic, NULL, definition);
	}
	return source_fail(c->source, c->at[-1].at, "%s",
			   strstr(file.name, "_events")
				   ? "wakelat makes no probes here; make this one first, with perf "
				     "probe or by running the line yourself"
				   : "leave this line out, and select threads with -p or -t");
}

static int read_redirection(struct command_text *c, const char *text)
{
	bool replace = take(c, TOKEN_REPLACE);
	int result;

	if (replace || take(c, TOKEN_APPEND))
		return write_file(c, text, replace) ? -EINVAL : expect_end(c);
	if (!take(c, TOKEN_PIPE))
		return source_fail(c->source, here(c),
				   "if this belongs to the trigger, put that in quotes");
	take_word(c, "sudo");
	if (!take_word(c, "tee"))
		return source_fail(c->source, here(c), "a recipe pipes echo only into tee");
	replace = !take_word(c, "-a") && !take_word(c, "--append");
	result = write_file(c, text, replace);
	if (take(c, TOKEN_REPLACE))
		take_word(c, "/dev/null");
	return result ? result : expect_end(c);
}

static int read_echo(struct command_text *c)
{
	char text[SHELL_LINE_MAX + SHELL_MAX_TOKENS] = "", *end = text;
	const char *substitution = NULL;
	bool matters = changes_tables(c);

	while (take_word(c, "-n") || take_word(c, "-e"))
		;
	while (take(c, TOKEN_WORD)) {
		end = stpcpy(stpcpy(end, end == text ? "" : " "), c->at[-1].word);
		substitution = substitution ? substitution : c->at[-1].substitution;
	}
	if (!matters && strstr(text, "hist:"))
		return source_fail(c->source, here(c),
				   "this goes nowhere; put the trigger in quotes, and add >> "
				   "events/SUBSYSTEM/EVENT/trigger");
	if (!matters)
		return c->at == c->end ? 0
				       : skip(c, "wakelat writes to no file, and needs no setting "
						 "of ftrace's");
	if (substitution)
		return source_fail(
			c->source, substitution,
			"a recipe is never run by a shell; put the command's result here instead");
	return read_redirection(c, text);
}

static int read_cat(struct command_text *c)
{
	struct tracefs_file file;
	int result = 0;

	while (!result && c->at < c->end && c->at->kind == TOKEN_WORD) {
		if (take_file(c, &file))
			return -EINVAL;
		if (strcmp(file.name, "hist") != 0)
			result = skip(c, !strcmp(file.name, "format")
						 ? "only hist files are printed; "
						   "--list shows an event's fields"
						 : "only hist files are printed");
		else if (file.event)
			result = add(c, (struct recipe_command){ .kind = RECIPE_SHOW }, file.event,
				     NULL);
		else
			result = fail_no_event(c, "hist");
	}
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
	char path[RECIPE_PATH_SIZE] = "";

	if ((c->at < c->end && take_path(c, path)) || expect_end(c))
		return -EINVAL;
	memcpy(c->commands->directory, path, sizeof(path));
	return 0;
}

static int read_line(struct command_text c, const char *line, struct error *err);

static int read_nested(struct command_text *c)
{
	struct command_text inner = *c;
	int result;

	if (++inner.depth > MAX_NESTED_SHELLS || !take(c, TOKEN_WORD))
		return source_fail(c->source, here(c), "expected a plain command in quotes");
	result = read_line(inner, c->at[-1].word, c->source->err);
	if (result > 0)
		return source_fail(c->source, c->at[-1].at, "the command in here is not complete");
	if (result || !changes_tables(c))
		return result;
	return expect_end(c);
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

static int read_other(struct command_text *c)
{
	static const char *const known[] = { "echo", "cat", "sleep", "cd", NULL };
	struct hint hint = hint_among(c->at->word, known);
	char why[sizeof(hint.text) + 64];

	if (changes_tables(c))
		return source_fail(
			c->source, here(c),
			"a recipe is never run by a shell, and only echo can write a trigger%s",
			*hint.text ? hint.text : "; write it as echo 'TRIGGER' >> FILE");
	if (c->at + 1 < c->end && !strcmp(c->at->word, "perf") && !strcmp(c->at[1].word, "probe"))
		return skip(c, "wakelat runs no commands; the probe must exist already");
	/* Nearly every word of two letters is near "cd". */
	snprintf(why, sizeof(why), "wakelat runs no commands%s",
		 *hint.text && strlen(c->at->word) > 3 ? hint.text
						       : "; to trace one, give it after --");
	return skip(c, why);
}

/* Follows where loops, conditions and functions begin and end. */
static void track_blocks(struct command_text *c)
{
	static const char *const heads[] = { "for", "while", "until", "if", NULL };
	static const char *const ends[] = { "done", "fi", "esac", NULL };
	struct recipe_commands *commands = c->commands;

	/* Prose, too, may start with "if" or "then", but hardly in this order. */
	if (commands->expects_body && (take_word(c, "do") || take_word(c, "then")))
		commands->block_depth++;
	commands->expects_body = c->at < c->end && is_one_of(c->at->word, heads);
	if (c->at == c->end)
		return;
	if (!strcmp(c->end[-1].word, "{") ||
	    (!strcmp(c->at->word, "case") && !strcmp(c->end[-1].word, "in")))
		commands->block_depth++;
	c->is_conditional |= commands->block_depth > 0;
	if (commands->block_depth && (is_one_of(c->at->word, ends) || *c->at->word == '}'))
		commands->block_depth--;
}

static bool take_shell(struct command_text *c)
{
	return c->at + 1 < c->end && !strcmp(c->at[1].word, "-c") &&
	       (take_word(c, "sh") || take_word(c, "bash") || take_word(c, "su")) &&
	       take_word(c, "-c");
}

static int read_command(struct command_text *c, bool in_background)
{
	track_blocks(c);
	take_word(c, "sudo");
	if (c->at == c->end)
		return 0;
	if (c->is_conditional && changes_tables(c))
		return source_fail(c->source, here(c),
				   "a recipe is never run by a shell, so it has no loops, "
				   "conditions or functions; write this line out on its own");
	if (c->is_conditional)
		return skip(c, "wakelat runs no loops, conditions or functions");
	if (is_preparation(c) && !changes_tables(c))
		return 0;
	if (take_word(c, "echo") || take_word(c, "/bin/echo"))
		return read_echo(c);
	if (in_background && !changes_tables(c))
		return read_other(c);
	if (take_shell(c))
		return read_nested(c);
	if (changes_tables(c))
		return read_other(c);
	if (take_word(c, "cat"))
		return read_cat(c);
	if (take_word(c, "sleep"))
		return read_sleep(c);
	return take_word(c, "cd") ? read_cd(c) : read_other(c);
}

/* An apostrophe in prose, or in a workload, must not swallow the lines that follow. */
static bool may_continue(const struct tokens *tokens)
{
	static const char *const verbs[] = { "echo", "/bin/echo", "printf", "cat",
					     "cd",   "sh",	  "bash",   NULL };
	unsigned int first = tokens->count;

	while (first && tokens->items[first - 1].kind < TOKEN_SEPARATOR)
		first--;
	first += first < tokens->count && !strcmp(tokens->items[first].word, "sudo");
	return first == tokens->count || is_one_of(tokens->items[first].word, verbs);
}

static int read_line(struct command_text c, const char *line, struct error *err)
{
	const struct source source = { line, err };
	struct tokens tokens;
	int result = shell_split(&source, &tokens);
	const struct token *last = tokens.items + tokens.count;

	if (result > 0 && !may_continue(&tokens))
		result = 0;
	c.source = &source;
	for (c.at = tokens.items; !result && c.at < last; c.at = c.end + (c.end < last)) {
		c.is_conditional = c.at > tokens.items && c.at[-1].kind == TOKEN_OR;
		for (c.end = c.at; c.end < last && c.end->kind < TOKEN_SEPARATOR;)
			c.end++;
		result = read_command(&c, c.end < last && c.end->kind == TOKEN_BACKGROUND);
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
