/* What a recipe, or the command line, asks for. Pure. */
#pragma once

#include "base/vector.h"
#include "hist/language/source.h"

enum {
	ORDERS_MAX = 65536,
	ORDER_PATH_SIZE = 1024,
};

enum order_kind {
	ORDER_TRIGGER,	 /* write `text` to the trigger file of `event` */
	ORDER_SYNTHETIC, /* define or remove `text` */
	ORDER_SHOW,	 /* print the tables of `event` */
	ORDER_SLEEP,
	ORDER_SKIPPED, /* has no meaning here; `text` says why */
};

struct order {
	enum order_kind kind;
	unsigned int line; /* 0 on the command line */
	char *event;
	char *text;
	bool replace;
	uint64_t sleep_ns;
};

/* All zeros is empty. */
struct orders {
	VECTOR(struct order) list;
	char directory[ORDER_PATH_SIZE]; /* where `cd` has led */
};

/* Adds `order` with copies of `event` and `text`, which may be NULL. */
int orders_add(struct orders *orders, struct order order, const char *event, const char *text,
	       struct error *err);

/*
 * Adds what the shell commands in `line` ask for, or nothing. Returns what shell_split() does
 * for an incomplete line.
 */
int orders_add_commands(struct orders *orders, const char *line, unsigned int number,
			struct error *err);

/* Frees all but the first `count`; with 0, all memory. */
void orders_truncate(struct orders *orders, size_t count);
