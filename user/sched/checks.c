#include "sched/checks.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "probe/diagnose.h"
#include "sched/skeleton.h"
#include "sys/cpu_list.h"

/* `cpu` is -1 for our own. Returns the dead fields, or -errno. */
static int run_check(const struct sched_bpf *skeleton, int cpu)
{
	struct rusage usage = { 0 };
	struct field_check known = { cpu < 0, .syscall = SYS_bpf,
				     .first_argument = BPF_PROG_TEST_RUN };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &known, .ctx_size_in = sizeof(known),
		    .flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU, .cpu = MAX(cpu, 0));

	getrusage(RUSAGE_THREAD, &usage);
	known.switches = usage.ru_nvcsw + usage.ru_nivcsw;
	return bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.check_fields), &run)
		       ?: (int)run.retval;
}

/* A field that stays 0 is right on CPU 0, so the check runs on two. */
static int find_dead_fields(const struct sched_bpf *skeleton)
{
	int ours = run_check(skeleton, -1), theirs = -ENXIO;
	struct cpu_list online;

	cpu_list_read("online", &online);
	for (uint32_t cpu = 0; theirs == -ENXIO && cpu < online.end; cpu++)
		if (cpu_list_has(&online, cpu) && (int)cpu != sched_getcpu())
			theirs = run_check(skeleton, (int)cpu);
	return ours < 0 || theirs == -ENXIO ? ours : theirs < 0 ? theirs : ours | theirs;
}

static const char *name_of_needed(const struct sched_bpf *skeleton, unsigned int dead)
{
	if (dead & FIELD_IDS)
		return "ids, name or cgroup";
	if (dead & FIELD_STATE)
		return "state";
	if (dead & FIELD_SWITCHES)
		return "count of switches";
	if (dead & FIELD_SYSCALL && skeleton->rodata->accounts_config.for_findings)
		return "system call";
	return dead & FIELD_CPU && bpf_program__autoload(skeleton->progs.scan_threads) ? "CPU"
										       : NULL;
}

int check_kernel_fields(struct sched_bpf *skeleton, struct error *err)
{
	int dead = find_dead_fields(skeleton);
	const char *needed;

	/* The run queue also knows its CPU, and is checked in turn. */
	if (dead > 0 && dead & FIELD_CPU) {
		skeleton->bss->dead_fields = FIELD_CPU;
		dead = find_dead_fields(skeleton);
	}
	if (dead < 0)
		return diagnose_failure(dead, "check the kernel's fields", err);
#ifdef __x86_64__
	/* The other CPU may have been idle, and so have shown nothing. */
	if (skeleton->rodata->config.preempt_count.interrupt_bits &&
	    !skeleton->rodata->config.preempt_count.offset)
		dead |= FIELD_CONTEXT;
#endif
	skeleton->bss->dead_fields |= dead;
	needed = name_of_needed(skeleton, dead);
	if (!needed)
		return 0;
	return error_fail(err, -EOPNOTSUPP,
			  "this kernel does not keep a thread's %s where its BTF says, so answers "
			  "would be wrong; boot another kernel",
			  needed);
}
