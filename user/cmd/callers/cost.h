/* What a probe adds to a call on this machine, timed on a function of our own. 0 if unknown. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/user.h"

uint64_t cost_of_uprobe_ns(const struct bpf_program *program, struct user_symbols *symbols,
			   bool is_stepped);
uint64_t cost_of_breakpoint_ns(const struct bpf_program *program);
uint64_t cost_of_kprobe_ns(const struct bpf_program *program);
