/* The pinned map of decisions. Its layout is a promise: other BPF programs may copy this file. */
#pragma once

#include "types.h"

#define WAKELAT_DECISION_VERSION 1
#define WAKELAT_GROUPS_MAX 1024

struct wakelat_group {
	char name[32]; /* padded with zeros */
};

struct wakelat_decision {
	__u32 version;
	/* 0 off, 1 dispatcher, 2 worker, 3 trial-dispatcher, 4 trial-worker, 5 both */
	__u32 state;
	__u32 dispatcher_spin_ns; /* spin this long before parking; 0 = park at once */
	__u32 worker_spin_ns;
	__u64 period;	      /* periods since the governor started */
	__u64 valid_until_ns; /* CLOCK_MONOTONIC; after this, park */
	__u32 owner_pid;
	__u32 idle_poll;   /* 1 while the governor asks the group's idle CPUs to poll */
	__u32 reserved[6]; /* zero */
};

_Static_assert(sizeof(struct wakelat_decision) == 64, "the layout is a promise");
