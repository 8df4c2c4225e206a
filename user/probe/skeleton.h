/* Include this before a skeleton. */
#pragma once

#include <bpf/libbpf.h>

/* The analyzer assumes that a system header's functions free nothing, and would report a leak. */
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);
