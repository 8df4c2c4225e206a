/* What every BPF program includes first. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "types.h"

/* libbpf has its own since 1.6. */
#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define READ_ONCE(place) (*(const volatile typeof(place) *)&(place))
#define WRITE_ONCE(place, value) (*(volatile typeof(place) *)&(place) = (value))

/* A store that a reader on another CPU sees in program order with those around it. */
#ifdef __TARGET_ARCH_arm64
/* BPF has no fence, but an exchange is fully ordered. */
#define store_release(place, value) ((void)__sync_lock_test_and_set(&(place), value))
#else
#define store_release(place, value)                                                                \
	do {                                                                                       \
		barrier();                                                                         \
		WRITE_ONCE(place, value);                                                          \
		barrier();                                                                         \
	} while (0)
#endif

/* User space sizes it, and may map it into its memory. Its items start on a cache line. */
#define MAPPED_ARRAY(name, item)                                                                   \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(map_flags, BPF_F_MMAPABLE);                                                 \
		__uint(key_size, sizeof(__u32));                                                   \
		__uint(value_size, sizeof(item));                                                  \
	} name SEC(".maps")

/* What a callback of bpf_loop() returns. */
enum {
	LOOP_ON,
	LOOP_DONE
};

/* The kernel turns this into a check of bounds and an addition. */
static __always_inline void *array_lookup(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

/* Without branches, which would multiply the verifier's paths. */
static __always_inline __u64 count_ones(__u64 bits)
{
	bits -= bits >> 1 & 0x5555555555555555ULL;
	bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL >> 56;
}

static __always_inline bool bit_is_set(const volatile __u8 *bits, __u32 bit)
{
	return bits[bit / 8] >> (bit % 8) & 1;
}

/* Names are moved and compared as two words; a plain memcpy would go byte by byte. */
static __always_inline void copy_name(char *to, const char *from)
{
	((__u64 *)to)[0] = ((const __u64 *)from)[0];
	((__u64 *)to)[1] = ((const __u64 *)from)[1];
}

static __always_inline __u64 name_difference(const char *a, const char *b)
{
	return (((const __u64 *)a)[0] ^ ((const __u64 *)b)[0]) |
	       (((const __u64 *)a)[1] ^ ((const __u64 *)b)[1]);
}

static __always_inline bool same_name(const char *a, const char *b)
{
	return !name_difference(a, b);
}
