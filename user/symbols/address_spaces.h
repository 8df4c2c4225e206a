/*
 * Which code each process had where, and when. An address is looked up for the moment at which
 * it was seen, so it keeps its meaning after dlclose(), exec or exit. Pure.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct module;
struct address_spaces;

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct module *module; /* NULL for code that has no file */
	uint64_t since_ns;     /* 0: it was there when we first looked */
	uint64_t until_ns;     /* set by spaces */
};

struct address_spaces *address_spaces_new(void);
void address_spaces_free(struct address_spaces *spaces); /* accepts NULL */

/* Sideband events come in the order of their times. They return 0 or -ENOMEM. */
int address_spaces_map(struct address_spaces *spaces, uint32_t pid, const struct mapping *mapping);
int address_spaces_fork(struct address_spaces *spaces, uint32_t parent, uint32_t child,
			uint64_t time_ns);
int address_spaces_exec(struct address_spaces *spaces, uint32_t pid, uint64_t time_ns);

/* A space is complete once we have seen it begin, or have read all of it. */
bool address_spaces_is_complete(const struct address_spaces *spaces, uint32_t pid);
int address_spaces_set_complete(struct address_spaces *spaces, uint32_t pid);
/* After events were lost, none is. */
void address_spaces_invalidate(struct address_spaces *spaces);

/* The result lasts until the next change. */
const struct mapping *address_spaces_find(const struct address_spaces *spaces, uint32_t pid,
					  uint64_t time_ns, uint64_t address);

typedef void mapping_visitor(uint32_t pid, const struct mapping *mapping, void *context);

/* Visits what a process has mapped now; with pid 0, what all have. `visit` changes no space. */
void address_spaces_visit(const struct address_spaces *spaces, uint32_t pid, mapping_visitor *visit,
			  void *context);

struct address_spaces_sweep {
	uint64_t now_ns;
	uint64_t forget_before_ns; /* no earlier moment will be looked up again */
	bool (*is_alive)(uint32_t pid);
	void (*keep)(struct module *module); /* called for each module that is still in use */
};

/* Ends the mappings of dead processes, and frees what ended long enough ago. */
void address_spaces_sweep(struct address_spaces *spaces, const struct address_spaces_sweep *sweep);
