/*
 * A deterministic workload for hist trigger tests.
 *
 *   hist_workload io|seek|many|ties|files|rename|signal|wake|exec
 *
 * A thread is called hw_* only while it makes the system calls listed here, so
 * a filter of comm ~ "hw_*" sees the same events everywhere. That window opens
 * with the exit of one prctl() and closes with the entry of another. Threads
 * run one after the other (except in "wake"), all on CPU 0.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALPHA "hw_alpha"
#define BETA "hw_beta"
#define GAMMA "hw_gamma_15char"
#define UNTRACED "workload"

#define LEN(a) (sizeof(a) / sizeof((a)[0]))
#define REPEAT(n) for (int left_ = (n); left_ > 0; left_--)
/* Syscall events record whole registers, so every argument is widened. */
#define SYS(name, a, b, c, d) syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d))

enum {
	FD_ZERO = 100,	/* /dev/zero, read only */
	FD_NULL = 101,	/* /dev/null, write only: read gives -EBADF (-9) */
	FD_DIR = 102,	/* a directory: read gives -EISDIR (-21) */
	FD_EMPTY = 103, /* an empty non-blocking pipe: read gives -EAGAIN (-11) */
	FD_WAKE = 110,	/* "wake": player i reads 110 + 2i, is woken by 111 + 2i */
};

static char buf[65536];

static void must(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static void set_name(const char *name)
{
	syscall(SYS_prctl, (long)PR_SET_NAME, name, 0L, 0L, 0L);
}

static void move_fd(int from, int to)
{
	must(from >= 0 && dup2(from, to) == to, "open");
	close(from);
}

static void reads(int times, int fd, long size)
{
	REPEAT(times) SYS(read, fd, buf, size, 0);
}

static void writes(int times, long size)
{
	REPEAT(times) SYS(write, FD_NULL, buf, size, 0);
}

static void seeks(int times, int fd, long offset, int whence)
{
	REPEAT(times) SYS(lseek, fd, offset, whence, 0);
}

/* io: no two (thread, return value) pairs of read have the same count. */

static void io_alpha(void)
{
	reads(5, FD_ZERO, 16);
	reads(14, FD_ZERO, 4096);
	writes(4, 10);
	reads(3, FD_NULL, 8);
	reads(2, FD_ZERO, 1);
	writes(1, 512);
	reads(9, FD_ZERO, 100);
}

static void io_beta(void)
{
	reads(1, FD_ZERO, 0);
	reads(18, FD_ZERO, 64);
	reads(6, FD_EMPTY, 32);
	writes(11, 300);
	reads(4, FD_ZERO, 1000);
	reads(8, FD_DIR, 8);
	writes(5, 10);
	reads(7, FD_ZERO, 16);
}

static void io_gamma(void)
{
	reads(11, FD_ZERO, 100);
	REPEAT(16) SYS(read, FD_ZERO, NULL, 24, 0); /* -EFAULT (-14) */
	reads(15, FD_ZERO, 65536);
	writes(3, 2048);
	reads(19, FD_NULL, 8);
	reads(13, FD_ZERO, 4096);
	writes(21, 7);
	reads(10, FD_ZERO, 3);
}

/* seek: offsets on both sides of powers of two, and very large ones. */

static void seek_alpha(void)
{
	static const long offsets[] = { 0, 1, 2, 3, 4, 5, 7, 8, 9 };

	for (size_t i = 0; i < LEN(offsets); i++)
		seeks(i + 1, FD_ZERO, offsets[i], SEEK_SET);
}

static void seek_beta(void)
{
	seeks(10, FD_NULL, 1023, SEEK_CUR);
	seeks(11, FD_NULL, 1024, SEEK_CUR);
	seeks(12, FD_ZERO, 1025, SEEK_CUR);
	seeks(13, FD_ZERO, 99, SEEK_END);
	seeks(14, FD_NULL, 100, SEEK_END);
}

static void seek_gamma(void)
{
	seeks(15, FD_NULL, 0xabcdef, SEEK_SET);
	seeks(16, FD_NULL, 1L << 32, SEEK_END);
	seeks(17, FD_ZERO, 123456789012345, SEEK_END);
	seeks(18, FD_ZERO, -4096, SEEK_CUR);
}

/* many: offsets 0..299 in a scrambled order, then every third of them again. */

static void many_alpha(void)
{
	for (long i = 0; i < 300; i++)
		seeks(1, FD_NULL, i * 7 % 300, SEEK_SET);
}

static void many_beta(void)
{
	for (long i = 0; i < 300; i += 3)
		seeks(1, FD_NULL, i, SEEK_CUR);
}

/* ties: six offsets seen twice each, four offsets seen five times each. */

static void ties_alpha(void)
{
	static const long offsets[] = { 50, 10, 300, 40, 20, 256 };

	for (size_t i = 0; i < LEN(offsets); i++)
		seeks(2, FD_NULL, offsets[i], SEEK_SET);
}

static void ties_beta(void)
{
	static const long offsets[] = { 35, 5, 1000, 15 };

	for (size_t i = 0; i < LEN(offsets); i++)
		seeks(5, FD_NULL, offsets[i], SEEK_CUR);
}

/* files: a successful open returns 3. Pipes make the kernel call kmalloc. */

static void opens(int times, const char *path, int flags)
{
	REPEAT(times)
	{
		long fd = SYS(openat, AT_FDCWD, path, flags, 0);

		if (fd >= 0)
			SYS(close, fd, 0, 0, 0);
	}
}

static void files_alpha(void)
{
	opens(3, "/dev/zero", O_RDONLY);
	opens(5, "/dev/null", O_WRONLY);
	opens(1, "/dev/null/below", O_RDONLY); /* -ENOTDIR (-20) */
}

static void files_beta(void)
{
	opens(7, "/dev/null", O_RDWR | O_CLOEXEC);
	opens(2, "/dev/hw_missing", O_RDONLY | O_CLOEXEC); /* -ENOENT (-2) */
}

static void files_gamma(void)
{
	int fds[2];

	REPEAT(4)
	{
		SYS(pipe2, fds, 0, 0, 0);
		SYS(close, fds[0], 0, 0, 0);
		SYS(close, fds[1], 0, 0, 0);
	}
}

/* rename: threads change names inside the hw_ prefix. */

static void rename_alpha(void)
{
	writes(1, 1);
	REPEAT(3)
	{
		set_name("hw_one");
		writes(2, 2);
		set_name("hw_two words");
	}
}

static void rename_beta(void)
{
	set_name("hw_one");
	writes(4, 3);
	REPEAT(6) set_name("hw_name_that_gets_cut");
}

/* signal: SIGUSR1 is ignored and SIGUSR2 is blocked, so no handler ever runs. */

static void signal_self(int times, int sig)
{
	long pid = SYS(getpid, 0, 0, 0, 0), tid = SYS(gettid, 0, 0, 0, 0);

	REPEAT(times) SYS(tgkill, pid, tid, sig, 0);
}

static void signal_alpha(void)
{
	long pid = SYS(getpid, 0, 0, 0, 0);

	REPEAT(4) SYS(kill, pid, 0, 0, 0);
	signal_self(3, SIGUSR1);
}

static void signal_beta(void)
{
	REPEAT(7) SYS(kill, 2000000000, 0, 0, 0); /* no such pid: -ESRCH (-3) */
	signal_self(6, SIGUSR2);
	signal_self(8, SIGUSR1);
}

struct actor {
	const char *name;
	void (*body)(void);
};

static void *act(void *arg)
{
	const struct actor *actor = arg;

	set_name(actor->name);
	actor->body();
	set_name(UNTRACED);
	return NULL;
}

/*
 * wake: hw_alpha (prio 125) and hw_beta (prio 130) wake each other through
 * pipes, beta 11 times and alpha 10 times. A write to a reader that is not yet
 * asleep would wake nobody, so the untraced main thread watches the reader and
 * releases the writer, which waits for that without a system call.
 *
 * A thread may also sleep unasked, as for a page that was taken from it. The
 * kernel's count of such sleeps goes to the file $EXTRA_SLEEPS.
 */

enum {
	WAKEUPS = 21
};
static atomic_long player_tid[2];
static atomic_int released, completed;
static atomic_long sleeps;

static long own_sleeps(void)
{
	struct rusage usage;

	must(!getrusage(RUSAGE_THREAD, &usage), "getrusage");
	return usage.ru_nvcsw;
}

static void *player(void *arg)
{
	int me = arg != NULL;
	long tid = SYS(gettid, 0, 0, 0, 0);
	char byte = 0;

	SYS(setpriority, PRIO_PROCESS, tid, me ? 10 : 5, 0);
	player_tid[me] = tid;
	while (!player_tid[!me])
		sched_yield();
	sleeps -= own_sleeps();
	set_name(me ? BETA : ALPHA);
	for (int turn = 0; turn < WAKEUPS; turn++) {
		if (turn % 2 == me) {
			while (released <= turn)
				;
			SYS(write, FD_WAKE + 2 * !me + 1, &byte, 1, 0);
		} else {
			SYS(read, FD_WAKE + 2 * me, &byte, 1, 0);
			completed++;
		}
	}
	set_name(UNTRACED);
	sleeps += own_sleeps();
	return NULL;
}

/* This file names a system call only once the thread is really off the CPU. */
static int asleep_in_read(int who)
{
	char path[64];
	long nr, fd;
	FILE *file;
	int fields;

	if (!player_tid[who])
		return 0;
	snprintf(path, sizeof(path), "/proc/self/task/%ld/syscall", (long)player_tid[who]);
	must((file = fopen(path, "r")) != NULL, path);
	fields = fscanf(file, "%ld %li", &nr, &fd);
	fclose(file);
	return fields == 2 && nr == SYS_read && fd == FD_WAKE + 2 * who;
}

static void run_wake(void)
{
	const char *path = getenv("EXTRA_SLEEPS");
	pthread_t threads[2];
	int fds[2];
	FILE *file;

	for (int i = 0; i < 2; i++) {
		must(pipe(fds) == 0, "pipe");
		move_fd(fds[0], FD_WAKE + 2 * i);
		move_fd(fds[1], FD_WAKE + 2 * i + 1);
	}
	for (int i = 0; i < 2; i++)
		must(!pthread_create(&threads[i], NULL, player, i ? buf : NULL), "thread");
	for (int turn = 0; turn < WAKEUPS; turn++) {
		while (completed < turn || !asleep_in_read(!(turn % 2)))
			usleep(500);
		released++;
	}
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (!path)
		return;
	must((file = fopen(path, "w")) != NULL, path);
	fprintf(file, "%ld\n", sleeps - WAKEUPS);
	fclose(file);
}

/*
 * exec: runs this program again through links with fixed relative names. The
 * children are called hw_* while libc starts, so in this mode only
 * sched/sched_process_exec is deterministic.
 */
static void run_exec(void)
{
	static const struct {
		const char *path;
		int times;
	} links[] = {
		{ "./hw_alpha", 3 },
		{ "hw_beta", 1 },
		{ "./hw_gamma_15char_and_then_enough_to_overflow_fifty_columns", 2 },
	};
	const char *base = getenv("TMPDIR");
	char dir[] = "hist-workload-XXXXXX";
	int status;

	must(chdir(base ? base : P_tmpdir) == 0 && mkdtemp(dir) && chdir(dir) == 0, dir);
	for (size_t i = 0; i < LEN(links); i++) {
		must(symlink("/proc/self/exe", links[i].path) == 0, "symlink");
		REPEAT(links[i].times)
		{
			pid_t child = fork();

			if (child == 0) {
				execl(links[i].path, UNTRACED, "nothing", (char *)NULL);
				_exit(1);
			}
			must(child > 0 && waitpid(child, &status, 0) == child && !status, "exec");
		}
		unlink(links[i].path);
	}
	must(chdir("..") == 0 && rmdir(dir) == 0, dir);
}

static const struct mode {
	const char *name;
	struct actor actors[3];
	void (*run)(void);
} modes[] = {
	{ "io", .actors = { { ALPHA, io_alpha }, { BETA, io_beta }, { GAMMA, io_gamma } } },
	{ "seek", .actors = { { ALPHA, seek_alpha }, { BETA, seek_beta }, { GAMMA, seek_gamma } } },
	{ "many", .actors = { { ALPHA, many_alpha }, { BETA, many_beta } } },
	{ "ties", .actors = { { ALPHA, ties_alpha }, { BETA, ties_beta } } },
	{ "files",
	  .actors = { { ALPHA, files_alpha }, { BETA, files_beta }, { GAMMA, files_gamma } } },
	{ "rename", .actors = { { ALPHA, rename_alpha }, { BETA, rename_beta } } },
	{ "signal", .actors = { { ALPHA, signal_alpha }, { BETA, signal_beta } } },
	{ "wake", .run = run_wake },
	{ "exec", .run = run_exec },
	{ .name = "nothing" },
};

/* Removes whatever the parent process could have made different. */
static void prepare(void)
{
	cpu_set_t cpus;
	sigset_t blocked;
	int fds[2];

	set_name(UNTRACED);
	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		perror("workload: not on CPU 0, so CPU numbers will differ");
	signal(SIGUSR1, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	memset(buf, 1, sizeof(buf));

	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			must(open("/dev/null", O_RDWR) == fd, "/dev/null");
	close(3);
	close(4);
	move_fd(open("/dev/zero", O_RDONLY), FD_ZERO);
	move_fd(open("/dev/null", O_WRONLY), FD_NULL);
	move_fd(open("/", O_RDONLY), FD_DIR);
	must(pipe2(fds, O_NONBLOCK) == 0, "pipe");
	move_fd(fds[0], FD_EMPTY);
	move_fd(fds[1], FD_EMPTY + 1);
}

int main(int argc, char **argv)
{
	for (const struct mode *mode = modes; argc == 2 && mode < modes + LEN(modes); mode++) {
		if (strcmp(argv[1], mode->name))
			continue;
		prepare();
		for (size_t i = 0; i < LEN(mode->actors) && mode->actors[i].name; i++) {
			pthread_t thread;

			must(!pthread_create(&thread, NULL, act, (void *)&mode->actors[i]),
			     "thread");
			pthread_join(thread, NULL);
		}
		if (mode->run)
			mode->run();
		return 0;
	}
	fputs("usage: workload io|seek|many|ties|files|rename|signal|wake|exec\n", stderr);
	return 2;
}
