/* Events that the kernel kept from a program, as far as it tells. */
#pragma once

#include <stdint.h>

struct bpf_program;

/* Runs that would have interrupted another. For most kinds of program, 0 before Linux 6.7. */
uint64_t program_misses(const struct bpf_program *program);

/*
 * Hits that a kprobe missed: while another was under way, or returns of too many calls at once.
 * 0 for any other link, for -1, and before Linux 6.7.
 */
uint64_t kprobe_misses(int link);
