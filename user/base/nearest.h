/* The names nearest to a wrong one, for "did you mean". Pure, and allocates nothing. */
#pragma once

#include <stddef.h>

#define NEAREST_KEPT 3
#define NEAREST_NAME_SIZE 128 /* longer names are never suggested */
#define NEAREST_PHRASE_SIZE (NEAREST_KEPT * NEAREST_NAME_SIZE + 32)

struct nearest {
	const char *wrong;
	size_t count;
	struct nearest_name {
		char text[NEAREST_NAME_SIZE];
		unsigned int cost;
	} names[NEAREST_KEPT]; /* best first */
};

/* `wrong` must outlive `nearest`. */
void nearest_init(struct nearest *nearest, const char *wrong);

/* Keeps a copy of `name` if it is a few edits away, or contains the wrong name. */
void nearest_offer(struct nearest *nearest, const char *name);

/*
 * Writes "; did you mean a, b or c?", or "" when nothing was near, to follow a sentence such as
 * "no function mallco". Bytes other than printable ASCII become '?'. Returns `phrase`.
 */
const char *nearest_phrase(const struct nearest *nearest, char phrase[NEAREST_PHRASE_SIZE]);

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. Both must fit a name. */
unsigned int nearest_distance(const char *a, const char *b);
