/* Keeps the creation of large maps from holding a CPU. */
#pragma once

struct bpf_object;

/* Call it just before the load. It cannot fail: the load reports any shortage. */
void rehearse_maps(const struct bpf_object *object);
