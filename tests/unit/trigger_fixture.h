/* Events for the trigger tests and fuzzers, which have no tracefs. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "cmd/hist/language/event_probe.h"
#include "cmd/hist/language/set.h"

#define FIXTURE_FIELD(declaration, offset, size, is_signed)                                        \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

static const char *const fixture_common[] = {
	FIXTURE_FIELD("unsigned short common_type", 0, 2, 0),
	FIXTURE_FIELD("unsigned char common_flags", 2, 1, 0),
	FIXTURE_FIELD("int common_pid", 4, 4, 1),
	"\n",
	NULL,
};

static const char *const fixture_enter[] = {
	FIXTURE_FIELD("unsigned int fd", 16, 8, 0),
	FIXTURE_FIELD("char * buf", 24, 8, 0),
	FIXTURE_FIELD("size_t count", 32, 8, 0),
	FIXTURE_FIELD("unsigned long args[6]", 40, 48, 0),
	NULL,
};

static const char *const fixture_exit[] = {
	FIXTURE_FIELD("long ret", 16, 8, 1),
	FIXTURE_FIELD("int fd", 24, 4, 1),
	NULL,
};

static const char *const fixture_wake[] = {
	FIXTURE_FIELD("char comm[16]", 8, 16, 0),
	FIXTURE_FIELD("pid_t pid", 24, 4, 1),
	FIXTURE_FIELD("short prio", 28, 2, 1),
	FIXTURE_FIELD("u8 mac[6]", 30, 6, 0),
	FIXTURE_FIELD("__data_loc char[] path", 36, 4, 0),
	FIXTURE_FIELD("__rel_loc char[] note", 40, 4, 0),
	FIXTURE_FIELD("u64 far", 400, 8, 0),
	NULL,
};

static inline int fixture_event(const char *system, const char *name, const char *const *fields,
				struct event **out, struct error *err)
{
	char format[2048], *end = format + sprintf(format, "name: %s\nID: 7\nformat:\n", name);

	for (const char *const *line = fixture_common; *line; line++)
		end = stpcpy(end, *line);
	for (; *fields; fields++)
		end = stpcpy(end, *fields);
	stpcpy(end, "\nprint fmt: \"%d\", not_parsed(REC->pid\n");
	return event_from_format(system, format, out, err);
}

static inline int fixture_open(void *unused, const char *name, struct event **out,
			       struct error *err)
{
	(void)unused;
	if (!strcmp(name, "io/enter"))
		return fixture_event("io", "enter", fixture_enter, out, err);
	if (!strcmp(name, "io/exit"))
		return fixture_event("io", "exit", fixture_exit, out, err);
	if (!strcmp(name, "sched/wake"))
		return fixture_event("sched", "wake", fixture_wake, out, err);
	return error_input(err, "there is no event %s", name);
}

static inline int fixture_write(struct trigger_set *set, const char *event_name, const char *text,
				bool replace, struct error *err)
{
	const struct event *event;
	int result = set_event(set, event_name, &event, err);

	return result ? result : set_write(set, event, text, replace, err);
}
