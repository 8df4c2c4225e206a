/* What this process itself uses. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* The memory of its BPF maps. Ask before changing the user: that closes /proc/self/fdinfo. */
uint64_t usage_of_maps(void);

void usage_print(FILE *out, uint64_t map_bytes);
