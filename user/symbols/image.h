/*
 * One ELF file: its functions, what it links against, and its rules for unwinding.
 * The file is untrusted. Whatever cannot be read from it is simply not there.
 * "Address" means the address that the file was linked for; "offset" is a place in the file.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/nearest.h"

struct image;

struct image_function {
	const char *name; /* mangled, without its version */
	uint64_t address;
	uint32_t size;
	bool is_ifunc; /* `address` is that of a resolver, which returns the real function */
	bool is_exported;
	bool is_old_version; /* kept for programs that were linked long ago */
};

/*
 * Takes `fd`, also when it fails with -ENOEXEC (no 64-bit ELF program or library for this
 * machine) or -ENOMEM. A separate debug file is looked for by build id, below `root` (see
 * files.h) and below our own.
 */
int image_open(int fd, int root, struct image **out);
/* The vDSO, which is the same in every 64-bit process. */
int image_open_vdso(struct image **out);
void image_free(struct image *image); /* accepts NULL */

int image_fd(const struct image *image);

bool image_offset_to_address(const struct image *image, uint64_t offset, uint64_t *address);
bool image_address_to_offset(const struct image *image, uint64_t address, uint64_t *offset);
/* What ld.so added to each address, given that it mapped code from `offset` at `start`. */
bool image_bias(const struct image *image, uint64_t start, uint64_t offset, uint64_t *bias);
bool image_is_plt(const struct image *image, uint64_t address);

/* All functions, by address, with the best name of each address first. Read at first use. */
size_t image_functions(struct image *image, const struct image_function **functions);
/* The function that holds `address`, or NULL. A stripped function is never its neighbour's. */
const struct image_function *image_function_at(struct image *image, uint64_t address);
/* Offers the name of each function, as a person would type it. */
void image_offer_functions(struct image *image, struct nearest *nearest);

/* The n-th string with a tag such as DT_NEEDED or DT_RUNPATH, or NULL. */
const char *image_dynamic_string(struct image *image, int64_t tag, size_t n);

/*
 * Calls `visit` with the address of each word in which ld.so stores the function `name`, or
 * the choice of the resolver at `resolver` (0 if that is in another file).
 */
void image_visit_slots(struct image *image, const char *name, uint64_t resolver,
		       void (*visit)(uint64_t address, void *context), void *context);

/* How to find the caller of the code at `address`, or NULL. To be freed with free(). */
Dwarf_Frame *image_frame_rules(struct image *image, uint64_t address);
