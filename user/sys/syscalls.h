/* The names of this architecture's system calls. */
#pragma once

#include <stdint.h>

/* The call's entry point, as its trace events name it: "sys_newfstat"; or "unknown_syscall". */
const char *syscall_name(uint64_t number);
