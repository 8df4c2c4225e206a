/*
 * churn fork COUNT:  that many short processes, four at a time. Prints their context switches,
 *                    as the kernel counted them up to their exit.
 * churn reuse COUNT: children that all get the same pid, 50 ms apart. Needs a pid namespace.
 * churn threads COUNT: that many short threads, one at a time.
 * churn exec PROGRAM ARGS: calls exec from a second thread.
 * churn exec-after FIFO PROGRAM ARGS: the same once FIFO has been opened. Until then both sleep.
 */
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "programs/common.h"

enum {
	AT_ONCE = 4
};

static void start_child(void)
{
	pid_t pid = fork();

	must(pid >= 0, "fork");
	if (!pid)
		_exit(0);
}

static void fork_storm(long count)
{
	struct rusage usage;

	for (long i = 0; i < count + AT_ONCE; i++) {
		if (i >= AT_ONCE)
			must(wait(NULL) > 0, "wait");
		if (i < count)
			start_child();
	}
	getrusage(RUSAGE_CHILDREN, &usage);
	printf("%ld\n", usage.ru_nvcsw + usage.ru_nivcsw);
}

static void reuse_pid(long count)
{
	for (long i = 0; i < count; i++) {
		FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "w");

		must(last && fputs("9999", last) >= 0 && !fclose(last), "ns_last_pid");
		start_child();
		must(wait(NULL) == 10000, "the same pid");
		sleep_for(50 * NS_PER_MS);
	}
}

static void *exec_program(void *argv)
{
	sleep_for(10 * NS_PER_MS);
	execv(*(char **)argv, argv);
	must(false, "exec");
	return NULL;
}

static void *exec_when_opened(void *argv)
{
	must(fopen(*(char **)argv, "re"), "open the FIFO");
	return exec_program((char **)argv + 1);
}

static void *do_nothing(void *result)
{
	return result;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	must(argc >= 3, "usage: churn fork|reuse|threads COUNT, or churn exec PROGRAM ARGS");
	if (!strcmp(argv[1], "fork")) {
		fork_storm(strtol(argv[2], NULL, 10));
	} else if (!strcmp(argv[1], "reuse")) {
		reuse_pid(strtol(argv[2], NULL, 10));
	} else if (!strcmp(argv[1], "threads")) {
		for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
			must(!pthread_create(&thread, NULL, do_nothing, NULL) &&
				     !pthread_join(thread, NULL),
			     "pthread_create");
	} else if (!strcmp(argv[1], "exec-after")) {
		must(!pthread_create(&thread, NULL, exec_when_opened, argv + 2), "pthread_create");
		pause();
	} else {
		must(!pthread_create(&thread, NULL, exec_program, argv + 2), "pthread_create");
		for (;;)
			sleep_for(100 * NS_PER_US);
	}
	return 0;
}
