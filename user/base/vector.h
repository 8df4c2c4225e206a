/* A typed array that grows. Zeroed is empty; free `items` when done. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* The second is for a struct with a name: `struct marks VECTOR_MEMBERS(struct mark);` */
#define VECTOR(type) struct VECTOR_MEMBERS(type)
#define VECTOR_MEMBERS(type)                                                                       \
	{                                                                                          \
		__typeof__(type) *items;                                                           \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/* Both are false, and leave the array as it was, when memory runs out. */
#define vector_reserve(array, more)                                                                \
	vector_grow(&(array)->items, &(array)->capacity, (array)->count + (more),                  \
		    sizeof(__typeof__(*(array)->items)))
#define vector_push(array, item)                                                                   \
	(vector_reserve(array, 1) && ((array)->items[(array)->count++] = (item), true))

#define vector_sort(array, compare)                                                                \
	((array)->count ? qsort((array)->items, (array)->count,                                    \
				sizeof(__typeof__(*(array)->items)), compare)                      \
			: (void)0)

/* It gives memory back when most of it is unused. */
#define vector_drop_first(array, number)                                                           \
	vector_shift(&(array)->items, &(array)->count, &(array)->capacity, number,                 \
		     sizeof(__typeof__(*(array)->items)))

#define foreach(item, array)                                                                       \
	for (__typeof__(*(array)->items) *(item) = (array)->items;                                 \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

static inline bool vector_grow(void *items_field, size_t *capacity, size_t wanted, size_t item_size)
{
	void *items;

	if (wanted <= *capacity)
		return true;
	wanted += wanted / 2 + 4;
	memcpy(&items, items_field, sizeof(items));
	items = reallocarray(items, wanted, item_size);
	if (!items)
		return false;
	memcpy(items_field, &items, sizeof(items));
	*capacity = wanted;
	return true;
}

static inline void vector_shift(void *items_field, size_t *count, size_t *capacity, size_t number,
				size_t item_size)
{
	char *items, *fewer = NULL;

	memcpy(&items, items_field, sizeof(items));
	*count -= number;
	if (number && *count)
		memmove(items, items + number * item_size, *count * item_size);
	if (*count >= *capacity / 4 && *count)
		return;
	if (!*count)
		free(items);
	else if (!(fewer = reallocarray(items, 2 * *count, item_size)))
		return;
	memcpy(items_field, &fewer, sizeof(fewer));
	*capacity = 2 * *count;
}
