/*
 * Picks fields out of a line of JSON where they lie. A query looks at a few fields of very many
 * lines, and json-c would spend far longer on building a tree of each. Pure.
 *
 * A field that is missing, or of another type, reads as empty or 0. What is skipped is checked only
 * for balance.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One value as it is written. All zeros is a missing one. */
struct field {
	const char *at;
	size_t length;
};

/* Finds several members in one pass, which ends when it has them all. False if it is malformed. */
bool field_members(struct field object, const char *const *names, size_t count,
		   struct field *values);
struct field field_member(struct field object, const char *name);

/* Steps through an array. `element` starts as all zeros. */
bool field_next(struct field array, struct field *element);

uint64_t field_number(struct field value);
bool field_is_true(struct field value);
bool field_is(struct field value, const char *text); /* a string that needs no escapes */

/*
 * Copies a string, cut to fit, and returns `out`. Names stay in the escaped form in which they were
 * written, with \xNN; print them with text_print_message().
 */
char *field_text(struct field value, char *out, size_t size);
