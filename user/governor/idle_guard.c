#include "governor/idle_guard.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "cli/command.h"
#include "governor/cpu_holds.h"
#include "governor/period_timer.h"
#include "sys/cpuidle.h"
#include "sys/helper.h"

#define METER_EVERY_NS (100 * NS_PER_MS)

/* In memory that both processes share. */
struct idle_guard {
	const char *run_dir;
	struct helper helper;
	atomic_uint cpus;
	atomic_ullong polled_ns;
	atomic_int failure;
};

struct held_cpu {
	int fd; /* of its own hold, or -1 */
	bool is_metered;
	uint64_t polled_ns;
};

/* The guard process's own. */
struct holdings {
	struct idle_guard *guard;
	int device;
	unsigned int count;
	struct held_cpu *cpus;
};

static int hold_device(struct holdings *held, bool is_wanted)
{
	const int32_t no_latency = 0;

	if (!is_wanted) {
		close_if_open(held->device);
		held->device = -1;
	} else if (held->device < 0) {
		held->device = open(CPU_LATENCY_DEVICE, O_WRONLY | O_CLOEXEC);
		if (held->device < 0 || write(held->device, &no_latency, sizeof(no_latency)) < 0)
			return -errno;
	}
	return 0;
}

/* A CPU that has another's setting, or has gone, is tried again with the next request. */
static int hold_cpu(struct holdings *held, unsigned int cpu, bool is_wanted)
{
	int *fd = &held->cpus[cpu].fd, result;

	if (!is_wanted && *fd >= 0) {
		cpu_hold_release(held->guard->run_dir, cpu, *fd);
		*fd = -1;
	}
	if (!is_wanted || *fd >= 0)
		return 0;
	result = cpu_hold_take(held->guard->run_dir, cpu);
	*fd = MAX(result, -1);
	return result == -EBUSY || result == -ENOENT ? 0 : MIN(result, 0);
}

static void meter(struct holdings *held, const struct idle_request *request)
{
	unsigned int count = 0;

	for (unsigned int cpu = 0; cpu < held->count; cpu++) {
		struct held_cpu *each = &held->cpus[cpu];
		bool is_held =
			each->fd >= 0 || (held->device >= 0 && cpu_mask_has(&request->cpus, cpu));
		uint64_t ns = is_held || each->is_metered ? cpu_polled_ns(cpu) : 0;

		if (each->is_metered && ns > each->polled_ns)
			held->guard->polled_ns += ns - each->polled_ns;
		*each = (struct held_cpu){ each->fd, is_held, ns };
		count += is_held;
	}
	held->guard->cpus = count;
}

static void follow(struct holdings *held, const struct idle_request *request)
{
	int result = hold_device(held, request->is_for_all);

	for (unsigned int cpu = 0; cpu < held->count; cpu++) {
		int code = hold_cpu(held, cpu,
				    !request->is_for_all && cpu_mask_has(&request->cpus, cpu));

		result = result ? result : code;
	}
	if (result)
		held->guard->failure = result;
	meter(held, request);
}

/* Returns whether a request, or the end, can be read. */
static bool await_request(int socket, const struct idle_request *current)
{
	uint64_t left_ns = current->until_ns - MIN(monotonic_ns(), current->until_ns);
	struct timespec timeout = timespec_from_ns(MIN(left_ns, METER_EVERY_NS));
	struct pollfd source = { .fd = socket, .events = POLLIN };

	return ppoll(&source, 1, cpu_mask_count(&current->cpus) ? &timeout : NULL, NULL) > 0;
}

static int run_guard(int socket, void *context)
{
	struct held_cpu cpus[SELECT_MAX_CPUS];
	struct holdings held = { context, -1, MIN(get_nprocs_conf(), SELECT_MAX_CPUS), cpus };
	struct idle_request request = { 0 };
	bool goes_on = true;

	period_timer_hurry_thread();
	for (unsigned int cpu = 0; cpu < held.count; cpu++)
		cpus[cpu] = (struct held_cpu){ .fd = -1 };
	while (goes_on) {
		if (await_request(socket, &request))
			goes_on = recv(socket, &request, sizeof(request), 0) == sizeof(request);
		if (!goes_on || monotonic_ns() >= request.until_ns)
			request = (struct idle_request){ .awaits_answer = request.awaits_answer };
		follow(&held, &request);
		if (request.awaits_answer)
			send(socket, "", 1, MSG_NOSIGNAL);
		request.awaits_answer = false;
	}
	return 0;
}

int idle_guard_start(const char *run_dir, struct idle_guard **out, struct error *err)
{
	struct idle_guard *guard = mmap(NULL, sizeof(*guard), PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const struct helper_opts opts = { .name = "idle-guard",
					  .keeps_messages_apart = true,
					  .has_own_session = true,
					  .run = run_guard,
					  .context = guard };
	int result;

	if (guard == MAP_FAILED)
		return error_no_memory(err);
	guard->run_dir = run_dir;
	result = helper_start(&guard->helper, &opts);
	if (result) {
		idle_guard_free(guard);
		return error_system(err, result, "start the guard of idle polling");
	}
	*out = guard;
	return 0;
}

/* The guard may have been killed while it held a CPU. */
void idle_guard_stop(struct idle_guard *guard)
{
	int result;

	if (!guard || !guard->helper.pid)
		return;
	helper_stop(&guard->helper);
	result = cpu_holds_restore(guard->run_dir);
	if (result < 0)
		note("a CPU may still poll: %s; run 'wakelat govern --restore-idle'",
		     strerror(-result));
	guard->cpus = 0;
}

void idle_guard_free(struct idle_guard *guard)
{
	idle_guard_stop(guard);
	if (guard)
		munmap(guard, sizeof(*guard));
}

int idle_guard_ask(struct idle_guard *guard, const struct idle_request *request, struct error *err)
{
	int socket = guard->helper.socket;
	char answer;

	/* A guard that somebody has stopped would keep what it holds. */
	kill(guard->helper.pid, SIGCONT);
	if (send(socket, request, sizeof(*request), MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ||
	    (request->awaits_answer && TEMP_FAILURE_RETRY(recv(socket, &answer, 1, 0)) != 1))
		return error_fail(err, -ECHILD,
				  "the guard of idle polling was killed; start again");
	if (guard->failure)
		return error_system(err, guard->failure,
				    "ask idle CPUs to poll, through " CPU_LATENCY_DEVICE
				    " or /sys");
	return 0;
}

struct idle_usage idle_guard_usage(const struct idle_guard *guard)
{
	return (struct idle_usage){ guard->cpus, guard->polled_ns };
}
