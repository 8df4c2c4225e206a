/* Whom to measure: the settings and the state of select.bpf.h. */
#pragma once

#include "name_glob.h"
#include "subtrees.h"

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

struct path_ending {
	__u32 size; /* with the NUL; 0 for none */
	char text[256];
};

struct select_config {
	struct id_set pids;
	struct id_set tids;
	__s32 cgroup_least_level; /* the cgroup of -c is no nearer to the root than this */
	__s32 cgroup_controller;
	__u32 pid_namespace; /* its inode number; 0 for the initial one */
	bool is_narrow;	     /* by anything but the CPU */
	bool by_name;	     /* by anything that select_by_state() tests */
	bool by_cgroup;
	bool by_workload;
	bool by_descent;
	bool by_cpu;
	bool has_both_hierarchies; /* v2, and the cpu controller on v1 */
	bool is_locked_down; /* no helper may read kernel memory; known only with cgroup names */
	struct name_glob comm;
	struct name_glob process;
	__u8 cpus[SELECT_MAX_CPUS / 8];
	struct id_set ancestors;
	struct path_ending cgroup_path; /* a new cgroup with just this path becomes that of -c */
	struct path_ending unit_path;	/* one whose path ends so joins the subtrees */
};

/* What changes during a run. User space has it mapped. */
struct select_state {
	__u64 cgroup_id;	 /* of -c; 0 until it exists */
	__u32 has_matched;	 /* some thread has passed select_by_state() */
	__u32 lost_descendants;	 /* not marked, for want of kernel memory */
	__u32 lost_cgroups;	 /* new ones that the ring had no room for */
	__u32 children_left_out; /* as the last survey found, like the next */
	__u32 threads_left_out;
	struct subtrees subtrees; /* of --unit, --pod and --container */
};

struct new_cgroup {
	__u64 id; /* as from task_cgroup_id(), like the parent's; 0 in any other hierarchy */
	__u64 parent;
	__u32 maker;	 /* the uid */
	char path[1024]; /* the kernel's TRACE_CGROUP_PATH_LEN */
};

/* The values of the `lineage` map. */
enum lineage {
	LINEAGE_AWAITS_EXEC = 1,
	LINEAGE_MEMBER,
};

/* Set in the id of a cgroup of the v1 cpu controller, since each hierarchy counts for itself. */
#define CGROUP_ID_V1 (1ULL << 63)

/* With such an id, in the set of subtrees: that cgroup is shown in place of the v2 one. */
#define SHOWN_IN_V1 (1ULL << 62)
