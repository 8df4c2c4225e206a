/* The pinned map of decisions, DIR/decisions: making it, checking its layout, and reading it. */
#pragma once

#include <linux/types.h>
#include <stddef.h>

#include "base/error.h"
#include "sys/mounts.h"
#include "decision_abi.h"

#define DEFAULT_PIN_DIR BPFFS_PATH "/wakelat"
#define DECISIONS_FILE "decisions"

struct decision_entry {
	struct wakelat_group group; /* the name may fill it, with no NUL */
	struct wakelat_decision decision;
};

enum decisions_access {
	DECISIONS_READ,
	DECISIONS_WRITE
};

/*
 * Returns a descriptor of the map pinned in `dir`. Fails with -ENOENT if there is none, and with
 * -EPROTO if it has another layout.
 */
int decisions_open(const char *dir, enum decisions_access access, struct error *err);

/* Returns a descriptor of a new, empty map that is not pinned yet. */
int decisions_create(struct error *err);

/* Returns the number of entries, which it sorts by name. Needs no privilege. */
int decisions_list(int fd, struct decision_entry entries[WAKELAT_GROUPS_MAX], struct error *err);
