/*
 * bystanders CASE...: things that programs do which must work the same under the shim, though they
 * have little to do with waiting. The cases run in turn, so the early ones set the scene.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "client/raw_syscall.h"
#include "waits.h"

#define MANY_WAITS 200
#define VARIABLES 8192 /* so many that each wait bucket has several */

static char **rest_of_arguments;

static struct sock_fprog *killing_filter(void)
{
	static struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	static struct sock_fprog program = { sizeof(code) / sizeof(code[0]), code };

	EXPECT(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return &program;
}

static void forbid_by_prctl(void)
{
	EXPECT(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, killing_filter()));
}

static void forbid_by_syscall(void)
{
	EXPECT(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, killing_filter()));
}

static void forbid_unseen(void)
{
	EXPECT(!raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)killing_filter(), 0, 0,
			    0));
}

static void allow_all(void)
{
	struct sock_fprog *program = killing_filter();

	program->filter += program->len - 1;
	program->len = 1;
	EXPECT(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program));
}

/* The later cases run in the child. */
static void go_on_in_child(void)
{
	pid_t child = fork();

	if (!child) {
		limit_lifetime();
		return;
	}
	expect_child_succeeds(child);
	_exit(0);
}

/* The later cases run after an exec. */
static void go_on_after_exec(void)
{
	while (strcmp(*rest_of_arguments, "exec"))
		rest_of_arguments++;
	execv("/proc/self/exe", rest_of_arguments);
	EXPECT(false);
}

static void wait_seldom(void)
{
	for (int i = 0; i < 8; i++)
		wait_in_vain();
}

static void wait_often(void)
{
	struct pollfd never = { .fd = -1 };

	for (int i = 0; i < MANY_WAITS; i++)
		EXPECT(!ppoll(&never, 1, &(struct timespec){ .tv_nsec = 20000 }, NULL));
}

/* As a daemon replaces its standard input. The shim connects during one of these waits. */
static void reopen_input(void)
{
	for (int i = 0; i < MANY_WAITS; i++) {
		close(STDIN_FILENO);
		wait_in_vain();
		EXPECT(open("/dev/null", O_RDONLY) == STDIN_FILENO);
	}
}

static void stay(void)
{
	dprintf(STDERR_FILENO, "staying\n");
	for (;;)
		wait_often();
}

static sem_t suspended;
static _Atomic bool resume;
static _Atomic bool done;

static void suspend_self(int number)
{
	(void)number;
	sem_post(&suspended);
	while (!resume)
		usleep(20);
	sem_post(&suspended);
}

/* Each wait loses its spin, moves to the C library, and times out there at once. */
static void *lose_spins(void *unused)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t cond = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	while (!done)
		pthread_cond_timedwait(&cond, &mutex, &(struct timespec){ .tv_sec = -1 });
	return unused;
}

/* Like a garbage collector, it stops a thread anywhere, and then signals its own variables. */
static void stop_the_world(void)
{
	static pthread_cond_t others[VARIABLES];
	pthread_t thread;

	sem_init(&suspended, 0, 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = suspend_self }, NULL);
	thread = start_thread(lose_spins, NULL);
	for (int round = 0; round < 200; round++) {
		usleep(20);
		resume = false;
		pthread_kill(thread, SIGUSR1);
		sem_wait(&suspended);
		for (int i = 0; i < VARIABLES; i++)
			pthread_cond_broadcast(&others[i]);
		resume = true;
		sem_wait(&suspended);
	}
	done = true;
	join_thread(thread);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "forbid-by-prctl", forbid_by_prctl },
		{ "forbid-by-syscall", forbid_by_syscall },
		{ "forbid-unseen", forbid_unseen },
		{ "allow-all", allow_all },
		{ "fork", go_on_in_child },
		{ "exec", go_on_after_exec },
		{ "wait-seldom", wait_seldom },
		{ "wait-often", wait_often },
		{ "reopen-input", reopen_input },
		{ "stay", stay },
		{ "stop-the-world", stop_the_world },
		{ 0 },
	};

	(void)argc;
	rest_of_arguments = argv + 1;
	return run_cases(cases, argv + 1);
}
