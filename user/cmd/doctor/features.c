#include "cmd/doctor/features.h"

#include <linux/capability.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/array.h"
#include "cmd/doctor/scene.h"
#include "sched/collector.h"
#include "probe/diagnose.h"
#include "probe/diagnose_probes.h"
#include "sys/cgroup_mounts.h"
#include "sys/cpuidle.h"
#include "sys/mounts.h"
#include "sys/privileges.h"
#include "probe/probes.h"
#include "probe/skeleton.h"
#include "probe/uprobe.h"
#include "symbols/sideband.h"

#include "doctor.skel.h"

#define PROBED_FUNCTION "ksys_sync" /* on every architecture, and seldom called */
#define UNTRIED 1

struct trial {
	struct doctor_bpf *skel; /* NULL unless it could be loaded */
	struct error err;	 /* its text is the result, good or bad */
};

__attribute__((format(printf, 2, 3))) static int found(struct trial *trial, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(trial->err.text, sizeof(trial->err.text), format, args);
	va_end(args);
	return 0;
}

static int untried(struct trial *trial, const char *missing)
{
	found(trial, "not tried without %s", missing);
	return UNTRIED;
}

static int try_kernel(struct trial *trial)
{
	struct utsname system = { 0 };

	uname(&system);
	if (diagnose_helpers(ALL_OBJECTS, &trial->err))
		return -EOPNOTSUPP;
	return found(trial, "Linux %s on %s", system.release, system.machine);
}

static int try_btf(struct trial *trial)
{
	return diagnose_btf(&trial->err) ? -ENOENT : found(trial, "the kernel describes its types");
}

static int try_capabilities(struct trial *trial)
{
	static const struct {
		int number;
		const char *name;
	} useful[] = {
		{ CAP_BPF, "BPF" },
		{ CAP_PERFMON, "PERFMON" },
		{ CAP_SYS_ADMIN, "SYS_ADMIN" },
		{ CAP_SYS_PTRACE, "SYS_PTRACE" },
		{ CAP_SYSLOG, "SYSLOG" },
		{ CAP_DAC_READ_SEARCH, "DAC_READ_SEARCH" },
	};
	char names[128] = "";
	char *end = names;

	if (diagnose_privilege(&trial->err))
		return -EPERM;
	for (size_t i = 0; i < ARRAY_SIZE(useful); i++) {
		if (has_capability(useful[i].number))
			end = stpcpy(stpcpy(end, " "), useful[i].name);
	}
	return found(trial, "uid %u with%s", geteuid(), names);
}

static int try_lockdown(struct trial *trial)
{
	enum lockdown mode = kernel_lockdown();

	if (diagnose_lockdown(&trial->err))
		return -EPERM;
	if (mode == LOCKDOWN_UNKNOWN)
		return untried(trial, "securityfs or privilege");
	return found(trial, mode == LOCKDOWN_NONE	 ? "off"
			    : mode == LOCKDOWN_INTEGRITY ? "integrity mode, which allows tracing"
							 : "kernel memory may be read");
}

/* The very programs of a plain `watch`: under lockdown, what loads depends on every helper used. */
static int try_collector(struct error *err)
{
	const struct collector_opts opts = { .keys = KEY_BIT(KEY_COMM),
					     .kinds = ALL_KINDS,
					     .row_count = DEFAULT_ROW_COUNT };
	const struct selection everything = { 0 };
	struct collector *collector = NULL;
	struct selector *selector = NULL;
	int result = selector_new(&everything, &selector, err);

	if (!result)
		result = collector_new(&opts, selector, &collector, err);
	collector_free(collector);
	selector_free(selector);
	return result;
}

static int try_bpf(struct trial *trial)
{
	struct error *err = &trial->err;

	if (diagnose_btf(err) || diagnose_privilege(err))
		return untried(trial, "BTF and capabilities");
	if (try_collector(err))
		return -EPERM;

	struct doctor_bpf *skel = doctor_bpf__open();

	if (!skel)
		return probes_open_failed(err);
	uprobe_prepare(skel->progs.on_uprobe);

	int result = probes_load(skel->skeleton, err);

	if (result) {
		doctor_bpf__destroy(skel);
		return result;
	}
	trial->skel = skel;
	return found(trial, "our programs load and attach to the scheduler");
}

static int try_scene(struct trial *trial)
{
	if (!trial->skel || diagnose_lockdown(&trial->err))
		return untried(trial, trial->skel ? "the right to read kernel memory" : "BPF");
	return scene_check(&trial->err);
}

static int try_bpffs(struct trial *trial)
{
	struct statfs before = { 0 };

	statfs(BPFFS_PATH, &before);
	if (mount_bpffs(&trial->err))
		return -EPERM;
	if (geteuid())
		return error_fail(&trial->err, -EPERM,
				  "only root may publish and read decisions; run as root (sudo)");
	return found(trial, "%s " BPFFS_PATH,
		     before.f_type == BPF_FS_MAGIC ? "mounted at" : "will be mounted at");
}

static int try_tracefs(struct trial *trial)
{
	struct statfs before = { 0 };

	statfs(TRACEFS_PATH, &before);
	if (mount_tracefs(&trial->err) || diagnose_tracefs(&trial->err))
		return -EPERM;
	return found(trial, "%s " TRACEFS_PATH,
		     before.f_type == TRACEFS_MAGIC ? "mounted at" : "will be mounted at");
}

static int try_perf(struct trial *trial)
{
	struct sideband *sideband;

	if (diagnose_privilege(&trial->err))
		return untried(trial, "capabilities");

	int result = sideband_open(&sideband);

	if (result)
		return diagnose_perf_failure(result, &trial->err);
	sideband_close(sideband);
	return found(trial, "tracepoints and the mappings of processes can be followed");
}

/* In our own process alone, and in the padding of its ELF header, which never runs. */
static int try_uprobe(struct trial *trial, const struct bpf_program *program)
{
	const struct uprobe_site site = { .path = "/proc/self/exe", .offset = 8, .pid = getpid() };
	struct uprobe uprobe;
	int result = uprobe_attach(program, &site, &uprobe);

	uprobe_detach(&uprobe);
	/* Whether the kernel likes that "instruction" is beside the point. */
	if (result && result != -KERNEL_ENOTSUPP)
		return diagnose_uprobe_failure(result, "wakelat", &trial->err);
	return 0;
}

static int try_uprobes(struct trial *trial)
{
	if (diagnose_uprobes(&trial->err))
		return -EOPNOTSUPP;
	if (!trial->skel)
		return untried(trial, "BPF");
	if (try_uprobe(trial, trial->skel->progs.on_uprobe))
		return -EPERM;
	return found(trial, "functions of programs can be probed");
}

/* Recent kernels ask more for this than for uprobe_multi. `perf probe` needs it. */
static int try_perf_uprobes(struct trial *trial)
{
	if (!trial->skel || diagnose_uprobes(&trial->err))
		return untried(trial, trial->skel ? "uprobes" : "BPF");
	if (try_uprobe(trial, trial->skel->progs.on_perf_probe))
		return -EPERM;
	return found(trial, "they can be probed through perf too");
}

static int try_kprobes(struct trial *trial)
{
	if (diagnose_kprobes(&trial->err))
		return -EOPNOTSUPP;
	if (!trial->skel)
		return untried(trial, "BPF");

	struct bpf_link *link = bpf_program__attach_kprobe(trial->skel->progs.on_perf_probe, false,
							   PROBED_FUNCTION);

	if (!link)
		return diagnose_kprobe_failure(-errno, PROBED_FUNCTION, &trial->err);
	bpf_link__destroy(link);
	return found(trial, "functions of the kernel can be probed");
}

static int try_breakpoints(struct trial *trial)
{
	if (diagnose_privilege(&trial->err))
		return untried(trial, "capabilities");
	return diagnose_breakpoints(&trial->err)
		       ? -EOPNOTSUPP
		       : found(trial, "functions of the vDSO can be probed");
}

static int try_kallsyms(struct trial *trial)
{
	struct kernel_symbols *symbols;
	int result = kernel_symbols_load(&symbols);

	if (result)
		return error_system(&trial->err, result, "read /proc/kallsyms");
	result = diagnose_kernel_addresses(symbols, &trial->err);
	kernel_symbols_free(symbols);
	return result ? result : found(trial, "kernel addresses have names");
}

/* No process that we could try it on is sure to exist, so this one goes by the capabilities. */
static int try_processes(struct trial *trial)
{
	if (!has_capability(CAP_SYS_PTRACE))
		return diagnose_maps_failure(-EPERM, &trial->err);
	if (!has_capability(CAP_DAC_READ_SEARCH) && !has_capability(CAP_DAC_OVERRIDE))
		return found(trial, "any process can be looked into; private files also need "
				    "CAP_DAC_READ_SEARCH");
	return found(trial, "any process can be looked into");
}

static int try_cgroups(struct trial *trial)
{
	struct cgroup_mounts mounts;
	bool has_v1, has_v2;

	cgroup_mounts_read(&mounts);
	has_v1 = cgroup_mount_of(&mounts, HIERARCHY_V1_CPU);
	has_v2 = cgroup_mount_of(&mounts, HIERARCHY_V2);
	cgroup_mounts_release(&mounts);
	if (!has_v1 && !has_v2)
		return error_fail(&trial->err, -ENOENT,
				  "no cgroup hierarchy is mounted, so cgroups are shown by number; "
				  "run: mount -t cgroup2 none /sys/fs/cgroup");
	return found(trial, !has_v1  ? "v2"
			    : has_v2 ? "hybrid: v2, with the cpu controller on v1"
				     : "v1");
}

static bool sees_only_part_of_cgroups(void)
{
	struct cgroup_mounts mounts;

	cgroup_mounts_read(&mounts);

	const struct cgroup_mount *v2 = cgroup_mount_of(&mounts, HIERARCHY_V2);
	const struct cgroup_mount *cpu = cgroup_mount_of(&mounts, HIERARCHY_V1_CPU);
	bool is_part = (v2 && !v2->is_whole) || (cpu && !cpu->is_whole);

	cgroup_mounts_release(&mounts);
	return is_part;
}

static int try_container(struct trial *trial)
{
	if (diagnose_user_namespace(&trial->err) || diagnose_time_namespace(&trial->err))
		return -EPERM;
	if (!in_initial_namespace(NAMESPACE_PID))
		return found(trial,
			     "a pid namespace: only its own threads are seen; share the host's "
			     "(--pid=host) to see all");
	if (sees_only_part_of_cgroups())
		return found(trial,
			     "only its own cgroups are mounted, so others are shown by number; "
			     "bind the host's /sys/fs/cgroup anywhere to name them");
	return found(trial, "none: every thread of the machine is seen");
}

static int try_idle_polling(struct trial *trial)
{
	enum idle_support support = idle_support();

	found(trial, "%s", idle_support_text(support));
	return support == IDLE_CAN_POLL || support == IDLE_CAN_STAY_SHALLOW ? 0 : -EOPNOTSUPP;
}

void checkup_run(struct checkup *out)
{
	static const struct {
		const char *name;
		int (*attempt)(struct trial *trial);
	} features[FEATURE_COUNT] = {
		[FEATURE_KERNEL] = { "kernel", try_kernel },
		[FEATURE_BTF] = { "BTF", try_btf },
		[FEATURE_CAPABILITIES] = { "capabilities", try_capabilities },
		[FEATURE_LOCKDOWN] = { "lockdown", try_lockdown },
		[FEATURE_BPF] = { "BPF", try_bpf },
		[FEATURE_SCENE] = { "scene", try_scene },
		[FEATURE_BPFFS] = { "bpffs", try_bpffs },
		[FEATURE_TRACEFS] = { "tracefs", try_tracefs },
		[FEATURE_PERF] = { "perf", try_perf },
		[FEATURE_UPROBES] = { "uprobes", try_uprobes },
		[FEATURE_PERF_UPROBES] = { "perf uprobes", try_perf_uprobes },
		[FEATURE_KPROBES] = { "kprobes", try_kprobes },
		[FEATURE_BREAKPOINTS] = { "breakpoints", try_breakpoints },
		[FEATURE_KALLSYMS] = { "kallsyms", try_kallsyms },
		[FEATURE_PROCESSES] = { "processes", try_processes },
		[FEATURE_CGROUPS] = { "cgroups", try_cgroups },
		[FEATURE_CONTAINER] = { "container", try_container },
		[FEATURE_IDLE_POLLING] = { "idle polling", try_idle_polling },
	};
	struct trial trial = { 0 };

	/* Whoever may mount may also do this, and then the trial mounts end with us. */
	if (!unshare(CLONE_NEWNS))
		mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		struct feature_result *found = &out->results[i];
		int result = features[i].attempt(&trial);

		found->name = features[i].name;
		found->outcome = result == UNTRIED ? OUTCOME_UNTRIED
				 : result	   ? OUTCOME_NO
						   : OUTCOME_OK;
		memcpy(found->text, trial.err.text, sizeof(found->text));
	}
	out->failing_objects = diagnose_helpers(ALL_OBJECTS, &trial.err);
	doctor_bpf__destroy(trial.skel);
}
