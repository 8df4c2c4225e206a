/* What every BPF program includes first. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "types.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define READ_ONCE(place) (*(const volatile typeof(place) *)&(place))
#define WRITE_ONCE(place, value) (*(volatile typeof(place) *)&(place) = (value))

static __always_inline bool bit_is_set(const volatile __u8 *bits, __u32 bit)
{
	return bits[bit / 8] >> (bit % 8) & 1;
}

/* Names are moved and compared as two words; a plain memcpy would go byte by byte. */
static __always_inline void copy_comm(char *to, const struct task_struct *task)
{
	((__u64 *)to)[0] = ((const __u64 *)task->comm)[0];
	((__u64 *)to)[1] = ((const __u64 *)task->comm)[1];
}

static __always_inline bool same_comm(const char *a, const char *b)
{
	return ((const __u64 *)a)[0] == ((const __u64 *)b)[0] &&
	       ((const __u64 *)a)[1] == ((const __u64 *)b)[1];
}
