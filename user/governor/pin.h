/* A governor's entry in the pinned map. */
#pragma once

#include <stdbool.h>

#include "fastpath/machine.h"
#include "governor/decisions.h"

struct pin;

/* Pins a new map in `dir` if there is none. */
int pin_open(const char *dir, struct pin **out, struct error *err);

/* Accepts NULL. Removes the entry, and after a failed start the map and directory it made. */
void pin_close(struct pin *pin, bool failed_start);

/* Enters the group as parked. Fails with -EBUSY if a live governor has that name. */
int pin_enter(struct pin *pin, const char *name, struct error *err);

int pin_publish(struct pin *pin, const struct machine_status *status, uint64_t valid_until_ns,
		struct error *err);

/*
 * Pins the map again if it was unlinked, and moves to one of our layout that replaced it. Fails if
 * something else is there, or nothing can be; the map in use then stays in use, for those who hold
 * it.
 */
int pin_repin(struct pin *pin, struct error *err);
