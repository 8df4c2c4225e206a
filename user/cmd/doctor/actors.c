#include "cmd/doctor/actors.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"

struct stage {
	struct truth *truth;
	int wakeups[2];
	int listener;
	int client;
};

static void take_place(const struct stage *stage, const char *name)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(stage->truth->cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	pthread_setname_np(pthread_self(), name);
}

static void pause_briefly(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = HOLD_NS }, NULL);
}

static void *play_sleeper(void *context)
{
	const struct stage *stage = context;
	int connection;
	char byte;

	take_place(stage, SLEEPER_NAME);
	/* A batch thread does not take the CPU from its waker. */
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	while (read(stage->wakeups[0], &byte, 1) > 0)
		continue;
	connection = stage->truth->has_requests ? accept4(stage->listener, NULL, NULL, SOCK_CLOEXEC)
						: -1;
	while (connection >= 0 && read(connection, &byte, 1) > 0) {
		pause_briefly();
		send(connection, &byte, 1, MSG_NOSIGNAL);
	}
	/* Or the client would wait in the backlog for ever. */
	shutdown(stage->listener, SHUT_RDWR);
	close_if_open(connection);
	return NULL;
}

static void *play_waker(void *context)
{
	struct stage *stage = context;
	char byte = 0;

	take_place(stage, WAKER_NAME);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t end_ns;

		pause_briefly();
		end_ns = monotonic_ns() + HOLD_NS;
		if (write(stage->wakeups[1], &byte, 1) < 0)
			break;
		while (monotonic_ns() < end_ns)
			continue;
	}
	close(stage->wakeups[1]);
	stage->wakeups[1] = -1;
	for (int round = 0; stage->truth->has_requests && round < ROUNDS; round++) {
		uint64_t start_ns = monotonic_ns();

		if (send(stage->client, &byte, 1, MSG_NOSIGNAL) < 0 ||
		    read(stage->client, &byte, 1) <= 0)
			break;
		stage->truth->longest_ns = MAX(stage->truth->longest_ns, monotonic_ns() - start_ns);
	}
	return NULL;
}

static bool connect_to_ourselves(struct stage *stage)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const struct timeval patience = { .tv_sec = 2 };
	socklen_t size = sizeof(address);

	stage->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	stage->client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	/* A firewall may drop the packets. */
	return stage->listener >= 0 && stage->client >= 0 &&
	       !setsockopt(stage->client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) &&
	       !setsockopt(stage->client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) &&
	       !bind(stage->listener, &address, size) && !listen(stage->listener, 1) &&
	       !getsockname(stage->listener, &address, &size) &&
	       !connect(stage->client, &address, size);
}

/* A field that stays 0 would be right on the first. */
static int last_allowed_cpu(void)
{
	int cpu = CPU_SETSIZE - 1;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return sched_getcpu();
	while (!CPU_ISSET(cpu, &allowed))
		cpu--;
	return cpu;
}

int actors_play(struct truth *truth)
{
	struct stage stage = { truth, .listener = -1, .client = -1 };
	pthread_t sleeper, waker;
	bool has_sleeper;
	int result;

	if (pipe2(stage.wakeups, O_CLOEXEC))
		return -errno;
	*truth = (struct truth){ .cpu = last_allowed_cpu() };
	truth->has_requests = connect_to_ourselves(&stage);
	result = -pthread_create(&sleeper, NULL, play_sleeper, &stage);
	has_sleeper = !result;
	if (!result)
		result = -pthread_create(&waker, NULL, play_waker, &stage);
	if (!result)
		pthread_join(waker, NULL);
	close_if_open(stage.wakeups[1]);
	close_if_open(stage.client);
	if (has_sleeper)
		pthread_join(sleeper, NULL);
	close(stage.wakeups[0]);
	close_if_open(stage.listener);
	return result;
}
