#include "sys/syscalls.h"

#include "base/array.h"

static const char *const names[] = {
#include "sys/syscall_table.inc"
};

const char *syscall_name(uint64_t number)
{
	return number < ARRAY_SIZE(names) && names[number] ? names[number] : "unknown_syscall";
}
