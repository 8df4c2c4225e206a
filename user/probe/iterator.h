/* Runs a BPF iterator to its end. */
#pragma once

#include "base/vector.h"

typedef VECTOR(char) iterator_output;

/* `fd` is from bpf_iter_create(). Replaces what `output` held. Returns 0 or a negative errno. */
int iterator_read(int fd, iterator_output *output);
