/*
 * A program whose callers are known: fileserver SCENE [ARGUMENT...].
 * With GATE naming a FIFO it writes "ready", and waits for a byte there before the scene.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Keeps the call before it from becoming a jump, and no two functions the same. */
#define STAY() __asm__ volatile("# %0" : : "i"(__LINE__) : "memory")
#define APART __attribute__((noinline, used))

static long count = 1000;
static char **arguments;
static char from[4096], to[4096];
static volatile size_t size = 100;
static volatile long sink;

APART void work(void)
{
	STAY();
}

/* What the scenes call; WHAT chooses. It is inlined, so each use is a call site of its own. */
static enum {
	WORK,
	TIME,
	GETTIMEOFDAY,
	CLOCK_GETTIME,
	MEMCPY,
	MEMSET,
	MALLOC,
	GETPPID
} what;

static inline __attribute__((always_inline)) void call(void)
{
	struct timespec now;
	struct timeval day;

	switch (what) {
	case WORK:
		work();
		break;
	case TIME:
		sink = time(NULL);
		break;
	case GETTIMEOFDAY:
		gettimeofday(&day, NULL);
		break;
	case CLOCK_GETTIME:
		clock_gettime(CLOCK_REALTIME, &now);
		break;
	case MEMCPY:
		memcpy(to, from, size);
		break;
	case MEMSET:
		memset(to, (int)++sink, size);
		if (to[size - 1] != (char)sink)
			abort();
		break;
	case MALLOC:
		sink = (long)malloc(size);
		free((void *)sink);
		break;
	case GETPPID:
		sink = getppid();
		break;
	}
	STAY();
}

APART void fill_read_vec(void)
{
	call();
}

APART void listener(void)
{
	call();
}

static void sites(void)
{
	for (long i = 0; i < count; i++) {
		fill_read_vec();
		if (i % 4 == 0)
			listener();
	}
}

APART void by_pointer(void)
{
	time_t (*volatile clock)(time_t *) = time;
	void (*volatile worker)(void) = work;

	for (long i = 0; i < count; i++) {
		sink = clock(NULL);
		worker();
	}
}

APART void *thread_main(void *unused)
{
	sites();
	return unused;
}

static void threads(void)
{
	pthread_t started[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&started[i], NULL, thread_main, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(started[i], NULL);
}

static void forks(void)
{
	for (int i = 0; i < 3; i++) {
		if (!fork()) {
			sites();
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
}

/* Two ways to one call site, taken in strict turns of 3 to 1. */
APART void store_data(void)
{
	listener();
	STAY();
}

APART void fetch_data(void)
{
	listener();
	STAY();
}

/* Some of its frame has no pages behind it. */
APART void sparse(void)
{
	volatile unsigned char untouched[40000];

	untouched[0] = 0;
	listener();
	sink = untouched[0];
}

APART void serve(void)
{
	for (long i = 0; i < count; i++) {
		if (i % 4)
			store_data();
		else
			fetch_data();
	}
}

APART int compare(const void *a, const void *b)
{
	listener();
	return *(const int *)a - *(const int *)b;
}

APART void on_signal(int number)
{
	int pair[] = { number, 0 };

	/* NOLINTNEXTLINE(bugprone-signal-handler): the signal comes from raise() */
	qsort(pair, 2, sizeof(pair[0]), compare);
	STAY();
}

APART void interrupted(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	STAY();
}

APART void descend(long depth)
{
	volatile unsigned char frame[1000];

	frame[0] = 0;
	if (depth)
		descend(depth - 1);
	else
		listener();
	sink = frame[0];
}

static void deep(void)
{
	descend(count);
}

/* Each plugin is unloaded before the next, which then gets the same addresses. */
static void plugins(void)
{
	for (char **path = arguments; *path; path++, count *= 2) {
		void *plugin = dlopen(*path, RTLD_NOW);
		void (*run)(long) = plugin ? (void (*)(long))dlsym(plugin, "plugin_run") : NULL;

		if (!run)
			abort();
		run(count);
		dlclose(plugin);
	}
}

static void *remap(void *unused)
{
	for (;;)
		munmap(mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
			    -1, 0),
		       1 << 16);
	return unused;
}

/* The memory map is locked, or has just changed, at most calls. */
static void contended(void)
{
	pthread_t other;

	pthread_create(&other, NULL, remap, NULL);
	plugins();
}

static void run_another(void)
{
	execv(arguments[0], arguments);
	abort();
}

static void pass_gate(const char *path)
{
	/* As a writer too, so that one who lingers from before cannot bring an end of file. */
	int gate = path ? open(path, O_RDWR) : -1;
	char byte;

	puts("ready");
	fflush(stdout);

	if (read(gate, &byte, 1) != 1)
		abort();
	close(gate);
}

/* The calls come after a second byte at the gate, when the main thread has long gone. */
static void *outlive_main(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	pass_gate(getenv("GATE"));
	sites();
	exit(0);
}

static void orphan(void)
{
	static pthread_t main_thread;
	pthread_t other;

	main_thread = pthread_self();
	pthread_create(&other, NULL, outlive_main, &main_thread);
	pthread_exit(NULL);
}

/* Chains of threads, each of which starts the next, so that some are born as tracing starts. */
static atomic_bool is_open;
static atomic_long turns;

static void *relay(void *unused)
{
	pthread_t next;

	pthread_detach(pthread_self());
	if (is_open) {
		sites();
		turns++;
	} else {
		usleep(200);
		while (pthread_create(&next, NULL, relay, NULL))
			continue;
	}
	return unused;
}

#define CHAINS 8

static void start_chains(void)
{
	pthread_t first;

	for (int i = 0; i < CHAINS; i++)
		pthread_create(&first, NULL, relay, NULL);
}

static void churn(void)
{
	is_open = true;
	while (turns < CHAINS)
		usleep(1000);
}

static void choose_what(const char *name)
{
	static const char *const names[] = { "work",   "time",	 "gettimeofday", "clock_gettime",
					     "memcpy", "memset", "malloc",	 "getppid" };

	for (size_t i = 0; name && i < sizeof(names) / sizeof(names[0]); i++) {
		if (!strcmp(name, names[i]))
			what = i;
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "sites", sites },   { "pointer", by_pointer },	 { "threads", threads },
		       { "forks", forks },   { "serve", serve },	 { "signal", interrupted },
		       { "deep", deep },     { "plugins", plugins },	 { "exec", run_another },
		       { "orphan", orphan }, { "contended", contended }, { "sparse", sparse },
		       { "churn", churn } };
	const char *gate = getenv("GATE");
	const char *calls = getenv("COUNT");

	if (argc < 2)
		return 2;
	arguments = argv + 2;
	count = calls ? atol(calls) : count;
	choose_what(getenv("WHAT"));
	if (getenv("WARM"))
		sites();
	if (!strcmp(argv[1], "churn"))
		start_chains();
	if (gate)
		pass_gate(gate);
	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (!strcmp(argv[1], scenes[i].name))
			scenes[i].play();
	}
	return 0;
}
