#include "base/nearest.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define FAR UINT_MAX
#define MOST_EDITS 4
#define SHORTEST_FRAGMENT 3

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

unsigned int nearest_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, NEAREST_NAME_SIZE - 1);
	size_t b_length = strnlen(b, NEAREST_NAME_SIZE - 1);
	unsigned int rows[3][NEAREST_NAME_SIZE];

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned int *row = rows[i % 3];
		const unsigned int *above = rows[(i + 2) % 3];
		const unsigned int *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			unsigned int change = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);

			row[j] = MIN(change, MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

/* Slips of the finger rank first, then longer names that contain what was typed. */
static unsigned int cost_of(const char *wrong, const char *name)
{
	size_t wrong_length = strlen(wrong);
	size_t length = strlen(name);
	size_t allowed = MIN(MOST_EDITS, 1 + wrong_length / 5);
	size_t gap = MAX(length, wrong_length) - MIN(length, wrong_length);

	if (!length || length >= NEAREST_NAME_SIZE || wrong_length >= NEAREST_NAME_SIZE)
		return FAR;
	if (gap <= allowed) {
		unsigned int edits = nearest_distance(wrong, name);

		if (edits <= allowed && edits < MAX(length, wrong_length))
			return edits;
	}
	if (wrong_length >= SHORTEST_FRAGMENT && strcasestr(name, wrong))
		return MOST_EDITS + gap;
	return FAR;
}

void nearest_init(struct nearest *nearest, const char *wrong)
{
	*nearest = (struct nearest){ .wrong = wrong };
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	unsigned int cost = cost_of(nearest->wrong, name);
	size_t place = 0;

	if (cost == FAR)
		return;
	/* Ties go by the alphabet, so the order of the offers does not matter. */
	for (; place < nearest->count; place++) {
		const struct nearest_name *kept = &nearest->names[place];
		int order = strcmp(name, kept->text);

		if (!order)
			return;
		if (cost < kept->cost || (cost == kept->cost && order < 0))
			break;
	}
	if (place == NEAREST_KEPT)
		return;
	nearest->count = MIN(nearest->count + 1, NEAREST_KEPT);
	for (size_t i = nearest->count - 1; i > place; i--)
		nearest->names[i] = nearest->names[i - 1];
	nearest->names[place].cost = cost;
	snprintf(nearest->names[place].text, NEAREST_NAME_SIZE, "%s", name);
}

const char *nearest_phrase(const struct nearest *nearest, char phrase[NEAREST_PHRASE_SIZE])
{
	char *end = phrase;

	for (size_t i = 0; i < nearest->count; i++) {
		if (!i)
			end = stpcpy(end, "; did you mean ");
		else
			end = stpcpy(end, i + 1 < nearest->count ? ", " : " or ");
		for (const char *c = nearest->names[i].text; *c; c++)
			*end++ = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
	}
	stpcpy(end, nearest->count ? "?" : "");
	return phrase;
}
