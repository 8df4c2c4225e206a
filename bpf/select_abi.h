/* Whom to measure: the read-only settings of select.bpf.h. */
#pragma once

#include "name_glob.h"

enum {
	SELECT_MAX_IDS = 256,
	SELECT_MAX_CPUS = 4096,
	ID_FILTER_BITS = 4096,
	CGROUP_V2 = -1, /* in place of a v1 controller's number */
};

struct id_set {
	__u32 count; /* 0 selects every id */
	__u32 ids[SELECT_MAX_IDS];
	__u8 filter[ID_FILTER_BITS / 8]; /* by an id's low bits: rejects most others in one load */
};

struct select_config {
	struct id_set pids;
	struct id_set tids;
	__u64 cgroup_id;	  /* 0 selects every cgroup */
	__s32 cgroup_least_level; /* it is no nearer to the root than this */
	__s32 cgroup_controller;
	__u32 pid_namespace; /* its inode number; 0 for the initial one */
	struct name_glob comm;
	bool is_narrow; /* by anything but the CPU */
	bool by_descent;
	bool by_cpu;
	__u8 cpus[SELECT_MAX_CPUS / 8];
};

/* The values of the `lineage` map. */
enum lineage {
	LINEAGE_AWAITS_EXEC = 1,
	LINEAGE_MEMBER,
};

/* Set in the id of a cgroup of the v1 cpu controller, since each hierarchy counts for itself. */
#define CGROUP_ID_V1 (1ULL << 63)
