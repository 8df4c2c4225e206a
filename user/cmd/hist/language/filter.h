/* What follows "if": a tree of tests on an event's fields. Pure. */
#pragma once

#include "cmd/hist/language/event.h"

enum {
	FILTER_MAX_DEPTH = 32, /* of parentheses and ! */
	FILTER_MAX_TESTS = 256,
};

enum filter_op {
	FILTER_AND,
	FILTER_OR,
	FILTER_EQUAL,
	FILTER_BELOW,
	FILTER_ABOVE,
	FILTER_BITS,
	FILTER_TEXT, /* a string equals `text` */
	FILTER_GLOB,
};

struct filter {
	enum filter_op op;
	bool negated;
	struct filter *left, *right;
	const struct field *field;
	uint64_t number;  /* as wide as the field, then extended to 64 bits */
	struct span text; /* in the source */
	bool mismatch;	  /* `!=` on a string: unlike `negated`, false if it cannot be read */
	bool user_string;
};

/* Cuts " if FILTER" from the end of a trigger's text, and returns FILTER; or zeros. */
struct span filter_cut(struct span *text);

enum {
	FILTER_BARE_STRINGS = 1 /* a string of one word needs no quotes */
};

int filter_parse(const struct source *source, struct span text, const struct event *event,
		 unsigned int options, struct filter **out);
void filter_free(struct filter *filter); /* accepts NULL */

/* Whether its result can depend on HIST_FLAG_IRQS_OFF. Accepts NULL. */
bool filter_reads_irqs_off(const struct filter *filter);

/* Turns a string test into one set of bytes for each position. Returns their number. */
unsigned int filter_byte_sets(const struct filter *test, struct hist_byte_set sets[STRING_SIZE]);

/*
 * Most string tests ask only how a string starts: "abc*", or "abc" and a NUL. Gives those bytes
 * and returns their number, or 0 for any other test.
 */
unsigned int filter_prefix(const struct filter *test, char prefix[STRING_SIZE]);
