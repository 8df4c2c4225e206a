/* The files that processes run code from, each known once however many have it mapped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/image.h"
#include "symbols/maps.h"
#include "symbols/address_spaces.h"

struct modules;

struct modules *modules_new(void);
void modules_free(struct modules *modules); /* accepts NULL */

/* Sets `*out`, to NULL if the region is neither a file nor the vDSO. Returns 0 or -ENOMEM. */
int modules_get(struct modules *modules, const struct code_region *region, struct module **out);

/* Frees every module for which module_keep() was not called since the last sweep. */
void modules_sweep(struct modules *modules);
void module_keep(struct module *module);

const char *module_path(const struct module *module);
bool module_is_vdso(const struct module *module);

/*
 * Opens the file behind a mapping of process `pid`, even if it has been deleted or lies in another
 * mount namespace; it then stays open. NULL if it is out of reach, or no ELF file.
 */
struct image *module_image(uint32_t pid, const struct mapping *mapping);
