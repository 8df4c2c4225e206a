/* Which processes TARGET and the flags for workloads stand for, live or in a history. Pure. */
#pragma once

#include <sys/types.h>

#include "base/glob.h"
#include "probe/selection.h"
#include "sys/workload_paths.h"

/* All that a process can be called by, as raw bytes. */
struct process_names {
	const char *process;
	const char *cgroup;  /* its path */
	size_t roots_length; /* as for cgroup_path_owners() */
	struct workload workload;
};

/* The flags that select what TARGET stands for. */
struct target_names {
	char unit[WORKLOAD_NAME_BYTES];
	char pod[2 * (NAME_MAX + 1)];
	char container[WORKLOAD_NAME_BYTES];
};

/* One way to read TARGET. Compared as bytes. */
struct target_meaning {
	struct target_names names; /* the least that tells it from the others */
	bool is_process;	   /* TARGET is the name of processes within `names` */
	bool is_stem;		   /* or what the names of kernel threads start with */
	bool is_exact;		   /* this one wins over all others */
};

enum {
	MEANINGS_KEPT = 10,
	FEWEST_FLAG_ID_DIGITS = 4, /* for --container; fewer are more likely a name, such as "db" */
};

struct matcher {
	const struct selection *whom;
	char glob_text[4 * COMM_SIZE]; /* TARGET as --process would take it */
	struct name_glob glob;
	struct target_meaning meanings[MEANINGS_KEPT]; /* an exact unit comes first */
	pid_t pids[MEANINGS_KEPT];		       /* a process of each */
	size_t count;
	bool has_more;
};

/* `whom` has either a target or some of unit, pod, container and process, and must outlive it. */
int matcher_init(struct matcher *matcher, const struct selection *whom, struct error *err);

/* Whether the process is selected, and in which meaning. Flags have two: exact, or not. */
bool matcher_fits(const struct matcher *matcher, const struct process_names *names,
		  struct target_meaning *meaning);

/* Notes a meaning that matcher_fits() gave. */
void matcher_add(struct matcher *matcher, const struct target_meaning *meaning, pid_t pid);

/* Whether several were noted and none wins; and whether a unit won over others. */
bool matcher_is_ambiguous(const struct matcher *matcher);
bool matcher_prefers_exact(const struct matcher *matcher);

/* What to tell the user in that case; its arguments are TARGET and the unit. */
#define UNIT_PREFERRED_FORMAT                                                                      \
	"'%s' is taken to mean the unit %s; it fits other workloads too, which --process, --pod, " \
	"--container or --unit select"
