/*
 * Which code each process had where, and when. An address is looked up for the moment at which
 * it was seen, so it keeps its meaning after dlclose(), exec or exit. Pure.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct module;
struct spaces;

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct module *module; /* NULL for code that has no file */
	uint64_t since_ns;     /* 0: it was there when we first looked */
	uint64_t until_ns;     /* set by spaces */
};

struct spaces *spaces_new(void);
void spaces_free(struct spaces *spaces); /* accepts NULL */

/* Changes come in the order of their times. They return 0 or -ENOMEM. */
int spaces_map(struct spaces *spaces, uint32_t pid, const struct mapping *mapping);
int spaces_fork(struct spaces *spaces, uint32_t parent, uint32_t child, uint64_t time_ns);
int spaces_exec(struct spaces *spaces, uint32_t pid, uint64_t time_ns);

/* A space is complete once we have seen it begin, or have read all of it. */
bool spaces_is_complete(const struct spaces *spaces, uint32_t pid);
int spaces_set_complete(struct spaces *spaces, uint32_t pid);
/* After changes were lost, none is. */
void spaces_doubt_all(struct spaces *spaces);

/* The result lasts until the next change. */
const struct mapping *spaces_find(const struct spaces *spaces, uint32_t pid, uint64_t time_ns,
				  uint64_t address);

typedef void mapping_visitor(uint32_t pid, const struct mapping *mapping, void *context);

/* Visits what a process has mapped now; with pid 0, what all have. `visit` changes no space. */
void spaces_visit(const struct spaces *spaces, uint32_t pid, mapping_visitor *visit, void *context);

struct spaces_sweep {
	uint64_t now_ns;
	uint64_t forget_before_ns; /* no earlier moment will be looked up again */
	bool (*is_alive)(uint32_t pid);
	void (*keep)(struct module *module); /* called for each module that is still in use */
};

/* Ends the mappings of dead processes, and frees what ended long enough ago. */
void spaces_sweep(struct spaces *spaces, const struct spaces_sweep *sweep);
