/*
 * Reads JSON where it lies, without building a tree: a query looks at a few fields of very many
 * lines, and one line may hold a hundred thousand rows. Pure.
 *
 * Check foreign text once with field_check(). The other calls are safe on any bytes, but look at
 * what they skip only for its balance. A field that is missing, or of another type, reads as empty
 * or 0.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* One value as it is written. All zeros is a missing one. */
struct field {
	const char *at;
	size_t length;
};

/*
 * Whether the text is one JSON object, with nothing but blanks around it. NaN and Infinity pass, as
 * Python writes them, and so does a comma that an edit has left before a closing bracket.
 * Returns 0, -ENODATA if the object has no end, or -EINVAL.
 */
int field_check(struct field text, struct error *err);

enum field_type {
	FIELD_NULL, /* or missing */
	FIELD_BOOL,
	FIELD_NUMBER,
	FIELD_STRING,
	FIELD_ARRAY,
	FIELD_OBJECT,
};

enum field_type field_type(struct field value);

/* Finds several keys in one pass, which ends when it has them all. */
void field_members(struct field object, const char *const *names, size_t count,
		   struct field *values);
struct field field_member(struct field object, const char *name);

/* These step through an array or an object. `element` and `value` start as all zeros. */
bool field_next(struct field array, struct field *element);
bool field_next_pair(struct field object, struct field *key, struct field *value);

/* Whether it is a whole number from 0. jq or a data frame may have made that 1e+17 or 5.0. */
bool field_is_whole(struct field value, uint64_t *number);
uint64_t field_number(struct field value);
double field_real(struct field value); /* NaN if it is no number */
bool field_is_true(struct field value);
bool field_is(struct field value, const char *text); /* a word of under 64 bytes */

/*
 * Both copy a string, cut to fit, and return `out`; `value.length + 1` bytes always suffice.
 * field_text() leaves a name as it was escaped, with \xNN: print it with text_print_message().
 * field_bytes() gives the name's own bytes: print it with text_print().
 */
char *field_text(struct field value, char *out, size_t size);
char *field_bytes(struct field value, char *out, size_t size);

/* How field_read() fills one member of a struct, from the key of the same name. */
struct field_spec {
	const char *name;
	size_t offset;
	enum field_form {
		AS_FIELD,
		AS_WHOLE,
		AS_REAL,
		AS_BOOL,
	} form;
	bool is_required; /* only for a whole number, which must then fit 63 bits */
};

/* clang-format off */
#define FIELD_FORM(member) \
	_Generic(member, struct field: AS_FIELD, uint64_t: AS_WHOLE, double: AS_REAL, bool: AS_BOOL)
#define FIELD_AT(type, member, key, is_required) \
	{ key, offsetof(type, member), FIELD_FORM(((type *)0)->member), is_required }
/* clang-format on */
#define FIELD(type, name) FIELD_AT(type, name, #name, false)
#define REQUIRED_FIELD(type, name) FIELD_AT(type, name, #name, true)

enum {
	MAX_FIELD_SPECS = 32
};

/* Sets every member that `specs` names, in one pass. Fails only for a required one. */
int field_read(struct field object, const struct field_spec *specs, size_t count, void *into,
	       struct error *err);

/* The same, with field_check() in the same pass. */
int field_check_and_read(struct field object, const struct field_spec *specs, size_t count,
			 void *into, struct error *err);

/* What field_read() asks of a required field, for the value of the field `name`. */
int field_require_whole(struct field value, const char *name, uint64_t *number, struct error *err);

/* Says that the field `name` is missing or not `kind`, and evaluates to -EINVAL. */
#define error_field(err, name, kind)                                                               \
	error_input(err, "\"%s\" is missing or not %s; give the lines as wakelat wrote them",      \
		    name, kind)
