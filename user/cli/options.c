#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

enum {
	MAX_OPTIONS = 64,
	FIRST_LONG_CODE = 256, /* getopt's code for an option without a letter, plus its index */
	HELP_COLUMN = 28,
};

/* The groups' options, flattened into what getopt_long wants. */
struct parser {
	const struct option_spec *specs[MAX_OPTIONS];
	void *fields[MAX_OPTIONS];
	size_t count;
	struct option long_options[MAX_OPTIONS + 2];
	char letters[2 * MAX_OPTIONS + 4];
};

static int code_of(const struct parser *parser, size_t index)
{
	return parser->specs[index]->letter ? parser->specs[index]->letter
					    : FIRST_LONG_CODE + (int)index;
}

static void flatten(struct parser *parser, const struct option_group *groups)
{
	struct option *option = parser->long_options;
	/* "-": words come back in order. ":": a missing value has its own code. */
	char *letter = stpcpy(parser->letters, "-:h");

	*option++ = (struct option){ "help", no_argument, NULL, 'h' };
	for (; groups->specs; groups++) {
		for (const struct option_spec *spec = groups->specs; spec->set; spec++) {
			size_t index = parser->count++;

			if (index == MAX_OPTIONS)
				abort();
			parser->specs[index] = spec;
			parser->fields[index] = (char *)groups->values + spec->offset;
			if (spec->name)
				*option++ = (struct option){ spec->name, spec->value != NULL, NULL,
							     code_of(parser, index) };
			if (spec->letter)
				*letter++ = spec->letter;
			if (spec->letter && spec->value)
				*letter++ = ':';
		}
	}
}

static void print_option(const struct option_spec *spec)
{
	int used = spec->letter ? printf("  -%c%s", spec->letter, spec->name ? ", " : "")
				: printf("      ");

	if (spec->name)
		used += printf("--%s", spec->name);
	if (spec->value)
		used += printf(" %s", spec->value);
	if (used >= HELP_COLUMN - 1) {
		putchar('\n');
		used = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - used, "", spec->help);
}

static void print_help(const struct command *command, const struct parser *parser)
{
	printf("Usage: wakelat %s %s\n\n", command->name, command->usage);
	if (command->description)
		printf("%s\n", command->description);
	puts("Options:");
	for (size_t i = 0; i < parser->count; i++)
		print_option(parser->specs[i]);
	print_option(
		&(struct option_spec){ .name = "help", .letter = 'h', .help = "print this help" });
	printf("\nExamples:\n%s", command->examples);
}

/* Holds the words that take_unit() makes, which must live as long as the arguments do. */
static char joined_words[256];
static size_t joined_size;

/* `-d 10 ms` comes as two words. If the next one is a unit, it is added to `optarg`. */
static void take_unit(char **argv)
{
	const char *unit = argv[optind];
	char *joined = joined_words + joined_size;
	size_t room = sizeof(joined_words) - joined_size;

	if (!*optarg || optarg[strspn(optarg, ".0123456789")] || !unit || !is_time_unit(unit) ||
	    (size_t)snprintf(joined, room, "%s%s", optarg, unit) >= room)
		return;
	joined_size += strlen(joined) + 1;
	optarg = joined;
	optind++;
}

static bool takes_time(const struct option_spec *spec)
{
	return spec->value && (!strcmp(spec->value, "TIME") || spec->set == option_seconds ||
			       spec->set == option_duration);
}

static void add_word(struct arguments *args, char **argv)
{
	/* Two files may be named 1 and m. */
	if (access(optarg, F_OK))
		take_unit(argv);
	args->words[args->count++] = optarg;
}

static int apply(const struct parser *parser, int code, char **argv, struct error *err)
{
	const struct option_spec *spec;
	size_t index = 0;
	int result;

	while (code_of(parser, index) != code)
		index++;
	spec = parser->specs[index];
	if (takes_time(spec))
		take_unit(argv);
	result = spec->set(parser->fields[index], spec->value ? optarg : NULL, err);
	if (result >= 0)
		return 0;
	if (spec->letter)
		error_prefix(err, "-%c: ", spec->letter);
	else
		error_prefix(err, "--%s: ", spec->name);
	return result;
}

/* `word` is the argument that getopt was reading. */
static int refuse(const struct command *command, int code, const char *word, struct error *err)
{
	char letter[] = { '-', (char)optopt, '\0' };
	bool is_long = word[1] == '-';
	const char *fault = code == ':'		? "needs a value"
			    : is_long && optopt ? "takes no value"
						: "is not known";

	return error_input(err, "option '%s' %s; see 'wakelat %s --help'", is_long ? word : letter,
			   fault, command->name);
}

int options_parse(const struct command *command, const struct option_group *groups, int argc,
		  char **argv, struct arguments *args, struct error *err)
{
	struct parser parser = { 0 };

	flatten(&parser, groups);
	*args = (struct arguments){ .words = argv + 1 };
	optind = 0;
	joined_size = 0;
	for (int at = 1; at < argc; at = optind) {
		const char *word = argv[at];
		int code = getopt_long(argc, argv, parser.letters, parser.long_options, NULL);

		if (code == -1) {
			args->command = argv + optind;
			break;
		}
		if (code == 'h') {
			print_help(command, &parser);
			exit(EXIT_SUCCESS);
		}
		if (code == '?' || code == ':')
			return refuse(command, code, word, err);
		if (code == 1)
			add_word(args, argv);
		else if (apply(&parser, code, argv, err))
			return -EINVAL;
	}
	if (args->command && !args->command[0])
		return error_input(err, "nothing follows '--'; name the command to run");
	return 0;
}

int option_flag(void *field, const char *text, struct error *err)
{
	(void)text;
	(void)err;
	*(bool *)field = true;
	return 0;
}

int option_text(void *field, const char *text, struct error *err)
{
	if (!*text)
		return error_input(err, "the value is empty; give one, or leave the option out");
	*(const char **)field = text;
	return 0;
}

/* A second value would silently replace the first, where the user meant both. */
int option_once(void *field, const char *text, struct error *err)
{
	if (*(const char **)field)
		return error_input(err, "it can be given only once; make the first one cover both");
	return option_text(field, text, err);
}

int option_count(void *field, const char *text, struct error *err)
{
	return parse_count(text, 1, UINT32_MAX, field, err);
}

int option_seconds(void *field, const char *text, struct error *err)
{
	return parse_duration(text, NS_PER_S, field, err);
}

int option_duration(void *field, const char *text, struct error *err)
{
	return parse_duration(text, UNIT_REQUIRED, field, err);
}

static int folded(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool option_is(const char *text, const char *name)
{
	for (; folded(*text) == folded(*name); text++, name++)
		if (!*text)
			return true;
	return false;
}

const char *option_unalias(const char *text, const struct option_alias *aliases)
{
	for (; aliases->alias; aliases++)
		if (option_is(text, aliases->alias))
			return aliases->name;
	return text;
}

int option_choice(const char *text, const char *const *choices, struct error *err)
{
	char list[256] = "";

	for (int i = 0; choices[i]; i++) {
		size_t used = strlen(list);

		if (option_is(text, choices[i]))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s",
			 !i		  ? ""
			 : choices[i + 1] ? ", "
					  : " or ",
			 choices[i]);
	}
	return error_input(err, "'%s' is not known; choose %s", text, list);
}

int option_list(void *field, const char *text,
		int (*set)(void *field, const char *item, struct error *err), struct error *err)
{
	char *copy = strdup(text), *items, *rest;
	int result = 0;

	if (!copy)
		return error_no_memory(err);
	if (!text[strspn(text, ", \t\r\n")])
		result = error_input(err, "the list is empty; give at least one item");
	/* Spaces and newlines separate too: that is how pidof and pgrep print a list. */
	for (items = copy; !result; items = NULL) {
		const char *item = strtok_r(items, ", \t\r\n", &rest);

		if (!item)
			break;
		result = set(field, item, err);
	}
	free(copy);
	return result;
}
