/* Matches a thread's name against a glob, in a loop that the verifier finds easy. */
#pragma once

#include "types.h"

/* An automaton with a state per pattern character matched so far, all run at once as bits. */
struct name_glob {
	__u16 advances[256]; /* by byte: the states that it moves on by one */
	__u16 stars;	     /* the states that any byte keeps */
	__u16 accepts;	     /* the last state; 0 if there is no pattern */
};

/* False if no name with this first byte matches. */
ALWAYS_INLINE bool name_glob_may_start(const volatile struct name_glob *glob, unsigned char byte)
{
	return (glob->advances[byte] | glob->stars | glob->accepts) & 1;
}

ALWAYS_INLINE bool name_glob_matches(const volatile struct name_glob *glob, const char *name)
{
	__u32 states = 1;

#ifdef __bpf__
#pragma unroll
#endif
	for (int i = 0; i < COMM_SIZE - 1; i++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): stored as words */
		unsigned char byte = name[i];

		if (!byte || !states)
			break;
		states = (states & glob->advances[byte]) << 1 | (states & glob->stars);
	}
	return states & glob->accepts;
}
