/*
 * User addresses of any process to names. It follows what processes map from the moment that it
 * is made, so make it before the probes go live. Pids are those of our pid namespace, and times
 * are CLOCK_MONOTONIC, as from bpf_ktime_get_ns().
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/jit.h"
#include "symbols/modules.h"

struct user_symbols;

/* Where an address lies. It lasts until the next user_symbols_update(). */
struct user_place {
	const struct module *module;
	struct image *image; /* NULL if the file cannot be read */
	uint64_t offset;     /* in the file */
	uint64_t address;    /* as linked, for addr2line; without an image, the offset */
};

/* Returns 0 or a negative errno. Needs CAP_PERFMON. */
int user_symbols_new(struct user_symbols **out);
void user_symbols_free(struct user_symbols *symbols); /* accepts NULL */

/*
 * Call it when the descriptor is readable, and about once a second. It forgets what ended before
 * the previous call, so name the events that wait between any two calls.
 */
int user_symbols_fd(const struct user_symbols *symbols);
void user_symbols_update(struct user_symbols *symbols);

/* Whether sideband events were lost, so that some addresses may have had no name or a wrong one. */
bool user_symbols_lost_track(const struct user_symbols *symbols);

/* False if no file was mapped there. */
bool user_symbols_locate(struct user_symbols *symbols, uint32_t pid, uint64_t time_ns,
			 uint64_t address, struct user_place *out);

/* For code that is in no ELF file. Its names last until the next user_symbols_update(). */
struct jit_maps *user_symbols_jit(const struct user_symbols *symbols);

/*
 * Visits the code that a process has mapped now; with pid 0, that of all processes that we know.
 * Returns 0, or the negative errno of reading its maps.
 */
int user_symbols_visit(struct user_symbols *symbols, uint32_t pid, mapping_visitor *visit,
		       void *context);
