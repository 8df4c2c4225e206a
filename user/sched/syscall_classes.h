/* The class of each system call, by this architecture's numbers. */
#pragma once

#include "accounts_abi.h"

extern const __u8 syscall_classes[SYSCALL_CLASSES];
