/* Kernel addresses to names, from /proc/kallsyms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/nearest.h"

struct kernel_symbols;

struct kernel_symbol {
	const char *name;
	const char *module; /* NULL in the kernel proper */
	uint64_t offset;    /* of the address from the symbol's start */
	uint64_t size;	    /* up to the next symbol, as the kernel's %pS has it */
};

/*
 * Returns 0 or a negative errno. Where the kernel hides its addresses (no CAP_SYSLOG, or
 * kernel.kptr_restrict=2) this succeeds: names can be checked, but no address is found.
 */
int kernel_symbols_load(struct kernel_symbols **out);
/* The same from text in the format of /proc/kallsyms. Lines that make no sense are skipped. */
int kernel_symbols_read(FILE *kallsyms, struct kernel_symbols **out);
void kernel_symbols_free(struct kernel_symbols *symbols); /* accepts NULL */

bool kernel_symbols_hidden(const struct kernel_symbols *symbols);

/* False if no symbol covers `address`. The strings live as long as `symbols`. */
bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_symbol *out);

/* Of the first symbol of that name. 0 if there is none, or addresses are hidden. */
uint64_t kernel_symbols_address(const struct kernel_symbols *symbols, const char *name);

/* How many functions have this name. With none, `nearest` (may be NULL) gets suggestions. */
unsigned int kernel_symbols_count_functions(const struct kernel_symbols *symbols, const char *name,
					    struct nearest *nearest);
