/* An event: where to attach, which fields it has, and where each of them is found. Pure. */
#pragma once

#include "hist_abi.h"
#include "cmd/hist/language/source.h"

enum {
	STRING_SIZE = 256, /* of a string with no fixed length, with its NUL */
	FETCH_MAX_HOPS = 8,
	SYNTHETIC_MAX_FIELDS = 32,
	EVENT_NAME_SIZE = 128,
};

enum value_kind {
	VALUE_NUMBER,
	VALUE_STRING,
	VALUE_STACK
};

struct value_type {
	enum value_kind kind;
	unsigned int size; /* in bytes */
	bool is_signed;
};

#define STACK_TYPE                                                                                 \
	{                                                                                          \
		VALUE_STACK, HIST_STACK_WORDS * 8, false                                           \
	}

enum field_origin {
	FIELD_RECORD,	 /* at `offset` in the record, or among a probe's registers */
	FIELD_DATA_LOC,	 /* the record has the string's place at `offset` */
	FIELD_REL_LOC,	 /* the same, counted from the end of that word */
	FIELD_FETCH,	 /* a probe's argument: see `fetch` */
	FIELD_SYNTHETIC, /* `offset` words into the parameters of trace() */
	FIELD_TID,
	FIELD_CPU,
	FIELD_TIME,
	FIELD_COMM,
	FIELD_STACK,
	FIELD_FLAGS,
	FIELD_PREEMPT_COUNT,
	FIELD_UNREADABLE, /* see `why_not` */
};

/* Start from a register or from zero, add `addend`, then follow pointers. */
struct fetch {
	bool from_register; /* the one at the field's `offset` */
	uint64_t addend;
	struct fetch_hop {
		int64_t offset;
		unsigned int space; /* HIST_USER, HIST_EITHER, or 0 for the kernel's */
	} hops[FETCH_MAX_HOPS];
	unsigned int hop_count;
	unsigned int shift, bits; /* of a bit field; otherwise 0 */
};

struct field {
	char name[NAME_SIZE];
	char type_name[NAME_SIZE];
	struct value_type type;
	enum field_origin origin;
	unsigned int offset;
	struct fetch fetch;
	const char *why_not;
};

enum event_kind {
	EVENT_TRACEPOINT,
	EVENT_TRACEFS_PROBE, /* made by `perf probe`: opened as a tracepoint, run as a probe */
	EVENT_KPROBE,
	EVENT_UPROBE,
	EVENT_SYNTHETIC,
};

struct definitions;

struct event {
	enum event_kind kind;
	char system[EVENT_NAME_SIZE]; /* "sched", or "kretprobe" */
	char name[EVENT_NAME_SIZE];   /* "sched_switch", or a function */
	char *label;		      /* how reports name it */
	unsigned int id;	      /* in tracefs */
	bool on_return;
	bool in_user_space;
	const struct definitions *definitions; /* of a uprobe's function; its opener owns them */
	struct field *fields;
	unsigned int field_count;
};

/* Each returns NULL when out of memory. A field's address holds until the next one is added. */
struct event *event_new(enum event_kind kind, const char *system, const char *name);
struct field *event_add_field(struct event *event, const char *name, const char *type_name);
void event_free(struct event *event); /* accepts NULL */

/* The event's own field, or else one that every event has, in any case. NULL if neither. */
const struct field *event_field(const struct event *event, const char *name);

/* The same, but says what is wrong, with the caret at `at`. */
int event_readable_field(const struct event *event, const char *name, const struct source *source,
			 const char *at, const struct field **out);

/* The fields that every event has, under their usual names. Ends with NULL. */
extern const char *const common_field_names[];

/* From the text of a format file in tracefs. */
int event_from_format(const char *system, const char *format, struct event **out,
		      struct error *err);

/* From "NAME TYPE FIELD; TYPE FIELD...". */
int event_from_synthetic(const char *definition, struct event **out, struct error *err);

static inline unsigned int value_words(struct value_type type)
{
	return (type.size + 7) / 8;
}
