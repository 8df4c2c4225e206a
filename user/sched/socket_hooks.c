#include "sched/socket_hooks.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "explain/thresholds.h"
#include "probe/diagnose.h"
#include "probe/mapped.h"
#include "sched/skeleton.h"

#define WINDOW_NS (90 * NS_PER_MS) /* just under the time between two drains */
#define SHORTEST_ALWAYS_ON_WINDOW_NS (30 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_S
#define LEAST_LATE_US ((uint32_t)(SLOW_REQUEST_NS / NS_PER_US))

/* A request and its reply make three events; six if both ends are on this machine. */
enum {
	MOST_EVENTS_PER_S = 200000,
	MOST_EVENTS_PER_S_AND_CPU = 15000, /* when always on */
	SAMPLED_ONE_IN = 5,		   /* of the most, once there are more */
	LATE_DECAY = 32, /* a bar that was raised comes down by this part after each pause */
	MOST_LATE_US = 10000000,
};

/* Those of arrivals come last, so that no request is seen to begin and not to end. */
static void list_programs(struct sched_bpf *skeleton, struct bpf_program *programs[SOCKET_HOOKS])
{
	struct bpf_program *const all[SOCKET_HOOKS] = {
		skeleton->progs.on_transmit, skeleton->progs.on_written,
		skeleton->progs.on_read,     skeleton->progs.on_data_ready,
		skeleton->progs.on_segment,  skeleton->progs.on_readable,
	};

	memcpy(programs, all, sizeof(all));
}

/* As libbpf links a call of a kernel function. Without one, the calls are in dead code. */
static void link_cast(struct bpf_program *program, int cast_id)
{
	struct bpf_insn *code = (struct bpf_insn *)bpf_program__insns(program);

	for (struct bpf_insn *at = code; at < code + bpf_program__insn_cnt(program); at++) {
		if (at->code == (BPF_JMP | BPF_CALL) && !at->src_reg &&
		    at->imm == CAST_PLACEHOLDER) {
			at->src_reg = BPF_PSEUDO_KFUNC_CALL;
			at->imm = cast_id;
		}
	}
}

void socket_hooks_configure(struct sched_bpf *skeleton, bool are_wanted,
			    const struct kernel_hooks *kernel)
{
	struct bpf_program *programs[SOCKET_HOOKS];

	skeleton->rodata->requests_config.has_cast = kernel->cast_id > 0;
	list_programs(skeleton, programs);
	for (size_t i = 0; i < SOCKET_HOOKS; i++) {
		bool is_new = programs[i] == skeleton->progs.on_written ||
			      programs[i] == skeleton->progs.on_data_ready;
		bool is_old = programs[i] == skeleton->progs.on_segment ||
			      programs[i] == skeleton->progs.on_readable;

		bpf_program__set_autoload(programs[i],
					  are_wanted && (kernel->has_sockets ? !is_old : !is_new));
		bpf_program__set_autoattach(programs[i], false);
		if (kernel->cast_id > 0)
			link_cast(programs[i], kernel->cast_id);
	}
}

static int attach(struct socket_hooks *hooks, struct error *err)
{
	for (size_t i = 0; i < SOCKET_HOOKS; i++) {
		const struct bpf_program *program = hooks->programs[i];
		bool is_kprobe = bpf_program__type(program) == BPF_PROG_TYPE_KPROBE;

		if (!bpf_program__autoload(program) || hooks->links[i] ||
		    (is_kprobe && hooks->lacks_unix_and_udp))
			continue;
		hooks->links[i] = bpf_program__attach(program);
		/* The kernel may lack kprobes, or keep perf events for CAP_SYS_ADMIN. */
		if (!hooks->links[i] && is_kprobe)
			hooks->lacks_unix_and_udp = true;
		else if (!hooks->links[i])
			return diagnose_failure(-errno, "attach the BPF programs", err);
	}
	store_seq_cst(*hooks->is_paused, false);
	hooks->is_attached = true;
	hooks->since_ns = monotonic_ns();
	return 0;
}

int socket_hooks_open(struct socket_hooks *hooks, struct sched_bpf *skeleton, bool always_on,
		      struct error *err)
{
	hooks->most_events_per_s = MIN(
		always_on ? MOST_EVENTS_PER_S_AND_CPU * get_nprocs() : INT_MAX, MOST_EVENTS_PER_S);
	hooks->window_ns = WINDOW_NS;
	hooks->shortest_window_ns = always_on ? SHORTEST_ALWAYS_ON_WINDOW_NS : WINDOW_NS;
	hooks->is_paused = &skeleton->bss->sockets_are_paused;
	hooks->late_us = &skeleton->bss->late_us;
	hooks->most_late_per_s = hooks->most_events_per_s / SAMPLED_ONE_IN;
	hooks->next_late_us = LEAST_LATE_US;
	list_programs(skeleton, hooks->programs);
	return attach(hooks, err);
}

/* Where very many replies are late, only the latest of them are all seen. */
int socket_hooks_resume(struct socket_hooks *hooks, uint64_t all_events, struct error *err)
{
	uint64_t late = all_events - hooks->earlier_events, us = hooks->next_late_us;

	if (late * NS_PER_S > hooks->most_late_per_s * (monotonic_ns() - hooks->paused_ns))
		hooks->next_late_us = MIN(2 * us, MOST_LATE_US);
	else
		hooks->next_late_us = MAX(us - us / LATE_DECAY, LEAST_LATE_US);
	hooks->earlier_events = all_events;
	return attach(hooks, err);
}

/* The first stays for the late replies. So does a kprobe, which serve could not attach again. */
void socket_hooks_detach(struct socket_hooks *hooks)
{
	store_seq_cst(*hooks->is_paused, true);
	for (size_t i = SOCKET_HOOKS; i > 1; i--) {
		if (bpf_program__type(hooks->programs[i - 1]) == BPF_PROG_TYPE_KPROBE)
			continue;
		bpf_link__destroy(hooks->links[i - 1]);
		hooks->links[i - 1] = NULL;
	}
	hooks->is_attached = false;
}

void socket_hooks_close(struct socket_hooks *hooks)
{
	for (size_t i = SOCKET_HOOKS; i; i--)
		bpf_link__destroy(hooks->links[i - 1]);
}

uint64_t socket_hooks_deadline(const struct socket_hooks *hooks)
{
	if (hooks->window_ns == WINDOW_NS)
		return NO_DEADLINE;
	return hooks->is_attached ? hooks->since_ns + hooks->window_ns : hooks->resume_ns;
}

/* The pause grows with the rate. Once it is the longest, the window shrinks. */
bool socket_hooks_need_pause(struct socket_hooks *hooks, uint64_t all_events, uint64_t now_ns)
{
	uint64_t window_ns = now_ns - MIN(now_ns, hooks->since_ns);
	uint64_t events = all_events - hooks->earlier_events;
	bool is_sampled;
	double share;

	if (!hooks->is_attached || window_ns < hooks->window_ns)
		return false;
	hooks->since_ns = now_ns;
	hooks->earlier_events = all_events;
	hooks->window_ns = WINDOW_NS;
	is_sampled = events * NS_PER_S > hooks->most_events_per_s * window_ns;
	/* A pause and the window that stands for it must agree on what is late. */
	store_seq_cst(*hooks->late_us, is_sampled ? hooks->next_late_us : 0);
	if (!is_sampled) {
		hooks->next_late_us = LEAST_LATE_US;
		return false;
	}
	hooks->paused_ns = now_ns;
	share = (double)hooks->most_events_per_s * window_ns / NS_PER_S / SAMPLED_ONE_IN / events;
	hooks->resume_ns =
		now_ns + MIN((uint64_t)(window_ns / share) - window_ns, LONGEST_PAUSE_NS);
	hooks->window_ns = MAX(MIN((uint64_t)(share * LONGEST_PAUSE_NS), WINDOW_NS),
			       hooks->shortest_window_ns);
	/* Or a short window could keep meeting the same part of a quota's period. */
	if (hooks->window_ns < WINDOW_NS)
		hooks->resume_ns -= random() % (LONGEST_PAUSE_NS / 10);
	return true;
}
