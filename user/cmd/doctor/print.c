#include "cmd/doctor/print.h"

#include <limits.h>
#include <string.h>

#include "base/array.h"
#include "base/json.h"
#include "probe/diagnose.h"

#define DOCTOR_JSON_VERSION 1
#define TEXT_COLUMN 18

#define NEEDS(feature) (1U << FEATURE_##feature)
#define TRACING (NEEDS(KERNEL) | NEEDS(BTF) | NEEDS(CAPABILITIES) | NEEDS(BPF))
#define READING (TRACING | NEEDS(LOCKDOWN)) /* of kernel memory, by a helper */
#define EVENTS (READING | NEEDS(PERF) | NEEDS(TRACEFS))
#define BLAMING (TRACING | NEEDS(SCENE))
#define NAMING (READING | NEEDS(PERF))

static const struct use {
	const char *name;
	unsigned int needs;
} uses[] = {
	{ "watch", TRACING },
	{ "why", BLAMING },
	{ "slow", READING | NEEDS(SCENE) },
	{ "record", READING | NEEDS(SCENE) },
	{ "top", BLAMING },
	{ "serve", BLAMING },
	{ "govern", READING | NEEDS(BPFFS) },
	{ "status", NEEDS(BPFFS) },
	{ "hist", EVENTS },
	{ "callers", NAMING | NEEDS(UPROBES) },
	{ "ping", 0 },
	{ "replay", 0 },
	{ "report", 0 },
	{ "slow --stacks", NAMING | NEEDS(PROCESSES) | NEEDS(KALLSYMS) },
	{ "govern --idle-poll", READING | NEEDS(BPFFS) | NEEDS(IDLE_POLLING) },
	{ "hist uprobe:", READING | NEEDS(TRACEFS) | NEEDS(UPROBES) },
	{ "hist kprobe:", EVENTS | NEEDS(KPROBES) },
	{ "callers -p", NAMING | NEEDS(UPROBES) | NEEDS(PROCESSES) },
	{ "callers time", NAMING | NEEDS(BREAKPOINTS) },
	{ "callers kernel:", NAMING | NEEDS(KPROBES) | NEEDS(KALLSYMS) },
};

static unsigned int features_with(const struct checkup *checkup, enum outcome outcome)
{
	unsigned int features = 0;

	for (int i = 0; i < FEATURE_COUNT; i++)
		features |= (unsigned int)(checkup->results[i].outcome == outcome) << i;
	return features;
}

static unsigned int object_of(const struct use *use)
{
	if (!strncmp(use->name, "hist", strlen("hist")))
		return OBJECT_OF_HIST;
	return strncmp(use->name, "callers", strlen("callers")) ? OBJECT_OF_SCHED
								: OBJECT_OF_CALLERS;
}

/* What was not tried is left out: it waits on something that is listed. */
static unsigned int lacks(const struct checkup *checkup, const struct use *use)
{
	unsigned int refused = use->needs & features_with(checkup, OUTCOME_NO);

	if (!(checkup->failing_objects & object_of(use)))
		refused &= ~NEEDS(KERNEL);
	/* A scene that cannot be played says nothing against a command. */
	return refused ? refused
		       : use->needs & ~NEEDS(SCENE) & features_with(checkup, OUTCOME_UNTRIED);
}

/* Prints the words of `text` from TEXT_COLUMN on, and ends the line. */
static void print_wrapped(FILE *out, const char *text, unsigned int columns)
{
	text_print_wrapped(out, text, TEXT_COLUMN, TEXT_COLUMN,
			   columns > 2 * TEXT_COLUMN ? (int)columns : INT_MAX);
}

static void append(char *list, size_t size, const char *separator, const char *item)
{
	size_t used = strlen(list);

	snprintf(list + used, size - used, "%s%s", used ? separator : "", item);
}

/* One line for all the uses that lack the same. */
static void print_uses(FILE *out, const struct checkup *checkup, unsigned int lacking,
		       unsigned int columns)
{
	char names[512] = "";
	char missing[256] = "";

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		if (lacks(checkup, &uses[i]) == lacking)
			append(names, sizeof(names), ", ", uses[i].name);
	}
	for (int i = 0; i < FEATURE_COUNT; i++) {
		if (lacking & 1U << i)
			append(missing, sizeof(missing), ", ", checkup->results[i].name);
	}
	if (lacking) {
		append(names, sizeof(names), " (see ", missing);
		append(names, sizeof(names), "", ")");
	}
	fprintf(out, "%-*s", TEXT_COLUMN, lacking ? "Does not work" : "Works");
	print_wrapped(out, names, columns);
}

void doctor_print(FILE *out, const struct checkup *checkup, unsigned int columns)
{
	static const char *const marks[] = {
		[OUTCOME_OK] = "ok", [OUTCOME_NO] = "NO", [OUTCOME_UNTRIED] = "-"
	};

	for (int i = 0; i < FEATURE_COUNT; i++) {
		const struct feature_result *result = &checkup->results[i];

		fprintf(out, "%-*s%-4s", TEXT_COLUMN - 4, result->name, marks[result->outcome]);
		print_wrapped(out, result->text, columns);
	}
	fputc('\n', out);
	print_uses(out, checkup, 0, columns);
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		unsigned int lacking = lacks(checkup, &uses[i]);
		size_t first = 0;

		while (lacks(checkup, &uses[first]) != lacking)
			first++;
		if (lacking && first == i)
			print_uses(out, checkup, lacking, columns);
	}
}

static void json_use(struct json *json, const struct checkup *checkup, const struct use *use)
{
	unsigned int lacking = lacks(checkup, use);

	json_begin_object(json, NULL);
	json_string(json, "name", use->name);
	json_bool(json, "works", !lacking);
	json_begin_array(json, "lacks");
	for (int i = 0; i < FEATURE_COUNT; i++) {
		if (lacking & 1U << i)
			json_string(json, NULL, checkup->results[i].name);
	}
	json_end_array(json);
	json_end_object(json);
}

void doctor_print_json(FILE *out, const struct checkup *checkup)
{
	static const char *const outcomes[] = {
		[OUTCOME_OK] = "ok", [OUTCOME_NO] = "no", [OUTCOME_UNTRIED] = "untried"
	};
	struct json json = json_begin_line(out, "doctor", DOCTOR_JSON_VERSION);

	json_begin_array(&json, "checks");
	for (int i = 0; i < FEATURE_COUNT; i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "name", checkup->results[i].name);
		json_string(&json, "verdict", outcomes[checkup->results[i].outcome]);
		json_string(&json, "text", checkup->results[i].text);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_begin_array(&json, "commands");
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		json_use(&json, checkup, &uses[i]);
	json_end_array(&json);
	json_end_line(&json);
}
