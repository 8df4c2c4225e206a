/* Gives each of a run's names a number, in bounded memory. */
#pragma once

#include <stdint.h>

#include "base/hash_map.h"
#include "base/vector.h"

enum {
	NAME_NONE,   /* the empty name */
	NAME_OTHERS, /* stands for all that found no room */
	FIRST_NAME,
};

struct names {
	struct hash_map numbers;
	VECTOR(char *) texts; /* from FIRST_NAME on */
	size_t room;	      /* in bytes */
	bool overflowed;
};

struct names names_empty(size_t room);
void names_release(struct names *names);

/* `text` is raw bytes. Without room or memory it is NAME_OTHERS, and `overflowed` is set. */
uint32_t names_add(struct names *names, const char *text);

/* NAME_OTHERS for one that was never added. */
uint32_t names_find(const struct names *names, const char *text);
const char *names_text(const struct names *names, uint32_t number);
uint32_t names_count(const struct names *names);
