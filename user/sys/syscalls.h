/* The names of this architecture's system calls. */
#pragma once

#include <stdint.h>

struct syscall_name {
	char text[32];
};

/* "sys_read", or "unknown_syscall". */
struct syscall_name syscall_name(uint64_t number);
