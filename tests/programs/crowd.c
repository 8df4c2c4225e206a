/*
 * crowd CGROUP COUNT THREADS PERIOD: makes COUNT services below a cgroup of v2, each a process
 * whose THREADS threads wake once in each PERIOD, at moments spread over it. It prints "ready", and
 * at SIGTERM removes them all.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "programs/common.h"

enum {
	STACK_SIZE = 64 * 1024
};

static uint64_t period_ns;

static void *tick(void *unused)
{
	sleep_for((uint64_t)gettid() * 2654435761U % period_ns);
	for (;;)
		sleep_for(period_ns);
	return unused;
}

static _Noreturn void serve(const char *cgroup, long threads, int started)
{
	pthread_attr_t small_stack;
	char path[PATH_MAX + 16];
	pthread_t thread;
	int procs;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);
	procs = open(path, O_WRONLY);
	must(procs >= 0 && write(procs, "0", 1) == 1, path);
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, STACK_SIZE);
	while (--threads > 0)
		must(!pthread_create(&thread, &small_stack, tick, NULL), "pthread_create");
	close(started);
	tick(NULL);
	_exit(0);
}

static const char *service_path(const char *parent, long number)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/crowd%ld.service", parent, number);
	return path;
}

int main(int argc, char **argv)
{
	int started[2], caught;
	pid_t *children;
	sigset_t term;
	long count;

	must(argc == 5, "usage: crowd CGROUP COUNT THREADS PERIOD");
	count = strtol(argv[2], NULL, 10);
	period_ns = duration(argv[4]);
	children = calloc(count, sizeof(*children));
	must(children && !pipe(started), "pipe");
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	for (long i = 0; i < count; i++) {
		must(!mkdir(service_path(argv[1], i), 0755), "mkdir");
		children[i] = fork();
		must(children[i] >= 0, "fork");
		if (!children[i])
			serve(service_path(argv[1], i), strtol(argv[3], NULL, 10), started[1]);
	}
	close(started[1]);
	must(!read(started[0], &caught, 1), "read");
	say("ready");
	sigwait(&term, &caught);
	for (long i = 0; i < count; i++)
		kill(children[i], SIGKILL);
	for (long i = 0; i < count; i++)
		must(waitpid(children[i], NULL, 0) > 0 && !rmdir(service_path(argv[1], i)),
		     "rmdir");
	free(children);
	return 0;
}
