#include "cmd/hist/language/event_probe.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* The words of struct pt_regs, which is ABI, under the names that probes use. */
#if defined(__x86_64__)
static const char *const registers[] = {
	"r15", "r14", "r13", "r12", "bp",      "bx", "r11", "r10",   "r9", "r8", "ax",
	"cx",  "dx",  "si",  "di",  "orig_ax", "ip", "cs",  "flags", "sp", "ss",
};
static const char *const arguments[] = { "di", "si", "dx", "cx", "r8", "r9" };
#define RETURN_REGISTER "ax"
#define IP_REGISTER "ip"
#define KPROBE_IP_PAST 1 /* the breakpoint has been executed */
#elif defined(__aarch64__)
static const char *const registers[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",	 "x10", "x11",
	"x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",	 "x22", "x23",
	"x24", "x25", "x26", "x27", "x28", "x29", "lr",	 "sp",	"pc",  "pstate",
};
static const char *const arguments[] = { "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7" };
#define RETURN_REGISTER "x0"
#define IP_REGISTER "pc"
#define KPROBE_IP_PAST 0
#else
#error "wakelat runs on x86-64 and arm64"
#endif

enum {
	FUNCTION_ARGUMENTS = 6
};

static bool start_at_register(struct field *field, struct span name)
{
	if (span_is(name, "x30"))
		name = span_of("lr");
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		if (span_is(name, registers[i])) {
			field->offset = i * sizeof(uint64_t);
			field->fetch.from_register = true;
			return true;
		}
	}
	return false;
}

static bool add_register(struct event *event, const char *name, const char *reg, bool is_signed)
{
	struct field *field = event_add_field(event, name, is_signed ? "long" : "unsigned long");

	if (!field)
		return false;
	field->type = (struct value_type){ VALUE_NUMBER, 8, is_signed };
	field->origin = FIELD_RECORD;
	return start_at_register(field, span_of(reg));
}

struct event *event_from_function(const char *library, const char *function, bool on_return)
{
	static const char *const systems[2][2] = { { "kprobe", "kretprobe" },
						   { "uprobe", "uretprobe" } };
	const char *system = systems[library != NULL][on_return];
	struct event *event = event_new(library ? EVENT_UPROBE : EVENT_KPROBE, system, function);
	bool ok = event && (!on_return || add_register(event, "ret", RETURN_REGISTER, true));
	char *label;

	for (int i = 0; ok && !on_return && i < FUNCTION_ARGUMENTS; i++)
		ok = add_register(event, (char[]){ 'a', 'r', 'g', '1' + i, 0 }, arguments[i],
				  false);
	if (ok && library && (ok = asprintf(&label, "%s:%s:%s", system, library, function) >= 0)) {
		free(event->label);
		event->label = label;
	}
	if (!ok) {
		event_free(event);
		return NULL;
	}
	event->on_return = on_return;
	event->in_user_space = library;
	return event;
}

/* The definitions are the kernel's own output, so what we cannot read is simply not supported. */
static bool take_number(struct span *rest, uint64_t *value)
{
	bool negative = span_take(rest, "-");
	char *end;

	if (!isdigit(span_peek(*rest)))
		return false;
	*value = strtoull(rest->at, &end, 0);
	if (negative)
		*value = -*value;
	rest->at = MIN(end, rest->end);
	return true;
}

static bool add_hop(struct field *field, uint64_t offset, bool user)
{
	if (field->fetch.hop_count == FETCH_MAX_HOPS)
		return false;
	field->fetch.hops[field->fetch.hop_count++] =
		(struct fetch_hop){ (int64_t)offset, user ? HIST_USER : HIST_EITHER };
	return true;
}

static bool parse_start(struct field *field, struct span text, bool user)
{
	uint64_t number;

	if (span_take(&text, "%"))
		return start_at_register(field, text);
	if (span_is(text, "$retval"))
		return start_at_register(field, span_of(RETURN_REGISTER));
	if (span_take(&text, "$stack"))
		return start_at_register(field, span_of("sp")) &&
		       (span_empty(text) ||
			(take_number(&text, &number) && add_hop(field, number * 8, user)));
	if (span_take(&text, "$arg"))
		return take_number(&text, &number) && span_empty(text) &&
		       number - 1 < ARRAY_SIZE(arguments) &&
		       start_at_register(field, span_of(arguments[number - 1]));
	if (span_take(&text, "@"))
		return take_number(&text, &field->fetch.addend) && add_hop(field, 0, user);
	return span_take(&text, "\\") && take_number(&text, &field->fetch.addend);
}

/* +8(-u16(%di)): the innermost hop comes first. */
static bool parse_fetch(struct field *field, struct span text, bool user, int depth)
{
	bool negative = span_take(&text, "-"), hop_user;
	uint64_t offset;

	if (!negative && !span_take(&text, "+"))
		return parse_start(field, text, user);
	hop_user = span_take(&text, "u") || user;
	if (depth == FETCH_MAX_HOPS || !take_number(&text, &offset) || !span_take(&text, "(") ||
	    span_empty(text) || *--text.end != ')')
		return false;
	return parse_fetch(field, text, user, depth + 1) &&
	       add_hop(field, negative ? -offset : offset, hop_user);
}

/* The format file has given the size and sign; this adds what only the definition says. */
static bool parse_type(struct field *field, struct span type, bool user)
{
	struct fetch *fetch = &field->fetch;
	uint64_t bits, shift;

	if (field->type.kind == VALUE_STRING) {
		if (!span_is(type, "string") && !span_is(type, "ustring"))
			return false;
		if (!fetch->hop_count)
			add_hop(field, 0, user);
		if (span_is(type, "ustring"))
			fetch->hops[fetch->hop_count - 1].space = HIST_USER;
	} else if (span_take(&type, "b")) {
		if (!take_number(&type, &bits) || !span_take(&type, "@") ||
		    !take_number(&type, &shift) || bits > 64 || shift > 63)
			return false;
		fetch->bits = bits;
		fetch->shift = shift;
	}
	return true;
}

static struct field *own_field(struct event *event, struct span name)
{
	for (unsigned int i = 0; i < event->field_count; i++)
		if (span_is(name, event->fields[i].name))
			return &event->fields[i];
	return NULL;
}

/* NAME=FETCH[:TYPE] */
static void apply_argument(struct event *event, struct span rest, bool user)
{
	struct span name, fetch, type = span_of("");
	struct field *field;

	if (!span_split(&rest, '=', &name) || !span_split(&rest, ':', &fetch))
		return;
	span_split(&rest, ':', &type);
	field = own_field(event, name);
	if (!field || field->why_not)
		return;
	field->fetch = (struct fetch){ 0 };
	if (span_is(fetch, "$comm") || span_is(fetch, "$COMM")) {
		field->origin = FIELD_COMM;
		field->type = (struct value_type){ VALUE_STRING, 16, false };
	} else if (event->on_return && memmem(fetch.at, span_size(fetch), "$arg", 4)) {
		field->origin = FIELD_UNREADABLE;
		field->why_not = "the kernel saves it for itself alone; keep it in a variable at "
				 "the function's entry";
	} else if (parse_fetch(field, fetch, user, 0) && parse_type(field, type, user)) {
		field->origin = FIELD_FETCH;
	} else {
		field->origin = FIELD_UNREADABLE;
	}
}

static void apply_line(struct event *event, struct span rest, bool user)
{
	struct field *ip =
		own_field(event, span_of(event->on_return ? "__probe_ret_ip" : "__probe_ip"));
	struct span word;

	event->kind = EVENT_TRACEFS_PROBE;
	for (unsigned int i = 0; i < event->field_count; i++)
		if (event->fields[i].origin != FIELD_FETCH)
			event->fields[i].origin = FIELD_UNREADABLE;
	if (ip && start_at_register(ip, span_of(IP_REGISTER))) {
		ip->origin = FIELD_FETCH;
		ip->fetch.addend = user || event->on_return ? 0 : -KPROBE_IP_PAST;
	}
	while (span_split(&rest, ' ', &word))
		apply_argument(event, word, user);
	for (unsigned int i = 0; i < event->field_count; i++)
		if (event->fields[i].origin == FIELD_UNREADABLE && !event->fields[i].why_not)
			event->fields[i].why_not = "only what a probe reads through registers and "
						   "addresses is supported";
}

/* A later place of the event shares our program, which cannot tell where it was hit. */
static void refuse_differences(struct event *event, struct span first, struct span later)
{
	struct span theirs, ours, name;
	struct field *field;

	while (span_split(&first, ' ', &ours) && span_split(&later, ' ', &theirs)) {
		if (span_size(ours) == span_size(theirs) &&
		    !memcmp(ours.at, theirs.at, span_size(ours)))
			continue;
		if (span_split(&ours, '=', &name) && ours.at && (field = own_field(event, name))) {
			field->origin = FIELD_UNREADABLE;
			field->why_not = "the probe's places read it in different ways; give each "
					 "place an event of its own";
		}
	}
}

/* A line is "p:GROUP/EVENT PLACE ARGUMENT...", or starts with "r" and a number for a return. */
bool event_apply_probe(struct event *event, const char *definitions, bool in_user_space)
{
	struct span lines = span_of(definitions), line, kind, label, first = { 0 };

	while (span_split(&lines, '\n', &line)) {
		if (!span_split(&line, ':', &kind) || !span_split(&line, ' ', &label) ||
		    !span_is(label, event->label))
			continue;
		if (event->kind == EVENT_TRACEFS_PROBE) {
			refuse_differences(event, first, line);
			continue;
		}
		first = line;
		event->on_return = span_peek(kind) == 'r';
		event->in_user_space = in_user_space;
		apply_line(event, line, in_user_space);
	}
	return event->kind == EVENT_TRACEFS_PROBE;
}
