/*
 * Threads that use the scheduler in known ways.
 *
 *	load [-d TIME] [-s FILE] [-w] BEHAVIOUR[:SETTING=VALUE,...]...
 *
 * Each argument is one thread, or a pair for pingpong. "ready" is printed once all exist. They
 * start at once, or with -w at SIGUSR1, and stop after -d or at SIGTERM. With -s, each thread's
 * schedstat counters since its birth (or since SIGUSR1) are then written to FILE as JSON lines,
 * while all are parked; with -w it then prints "done" and stays until it is killed.
 *
 * Behaviours: busy; sleeper (sleeps `period`, then runs for `work`); pingpong (through pipes, the
 * partner on `peer_cpu`); racer (the same through a futex, so that wakeups overtake sleeps);
 * renamer (a sleeper that takes a new name on each turn); parked (does nothing).
 * Settings: name, copies, cpu, peer_cpu, nice, fifo, period, work, turns.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "base/files.h"
#include "programs/common.h"

enum {
	MAX_THREADS = 20000,
	STACK_SIZE = 256 * 1024
};

struct schedstat {
	unsigned long long run_ns, wait_ns, count;
	/* `count` lacks the waits of a thread that was preempted on its way to sleep. */
	unsigned long long switches;
};

struct worker {
	void (*turn)(struct worker *self);
	const char *name;
	long cpu, peer_cpu, nice, fifo, copies, turns;
	uint64_t period_ns, work_ns;
	int in, out; /* pipes */
	atomic_int word;
	struct worker *partner;
	bool serves;
	long done;
	pid_t tid;
	struct schedstat before;
};

static struct worker workers[MAX_THREADS];
static size_t worker_count;
static atomic_bool stopping;
static atomic_int started;
static sem_t arrived;

static void futex(atomic_int *word, int operation, int value)
{
	syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, NULL, NULL, 0);
}

static void busy(struct worker *self)
{
	(void)self;
}

static void sleeper(struct worker *self)
{
	sleep_for(self->period_ns);
	spin_for(self->work_ns);
}

static void renamer(struct worker *self)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%ld", self->name, self->done);
	prctl(PR_SET_NAME, name);
	sleeper(self);
}

static void pingpong(struct worker *self)
{
	char ball = 0;

	if (self->serves)
		must(write(self->out, &ball, 1) == 1, "write");
	must(read(self->in, &ball, 1) >= 0, "read");
	if (!self->serves)
		must(write(self->out, &ball, 1) == 1, "write");
}

static void pass_word(struct worker *self)
{
	self->partner->word = 1;
	futex(&self->partner->word, FUTEX_WAKE, 1);
}

static void racer(struct worker *self)
{
	if (self->serves)
		pass_word(self);
	while (!atomic_exchange(&self->word, 0))
		futex(&self->word, FUTEX_WAIT, 0);
	if (!self->serves)
		pass_word(self);
}

static void *work(void *argument)
{
	struct worker *self = argument;

	self->tid = gettid();
	prctl(PR_SET_NAME, self->name);
	if (self->cpu >= 0)
		pin_to(self->cpu);
	must(!setpriority(PRIO_PROCESS, self->tid,
			  getpriority(PRIO_PROCESS, self->tid) + (int)self->nice),
	     "setpriority");
	if (self->fifo)
		become_realtime((int)self->fifo);
	sem_post(&arrived);
	while (!started)
		futex(&started, FUTEX_WAIT, 0);
	for (; self->turn && !stopping && self->done != self->turns; self->done++)
		self->turn(self);
	/* The partner may be waiting for one more ball. */
	if (self->partner) {
		close(self->out);
		pass_word(self);
	}
	sem_post(&arrived);
	for (;;)
		pause();
	return NULL;
}

static void set(struct worker *worker, char *setting)
{
	const struct {
		const char *name;
		long *number;
		uint64_t *time;
	} fields[] = {
		{ "cpu", &worker->cpu, NULL },		{ "peer_cpu", &worker->peer_cpu, NULL },
		{ "nice", &worker->nice, NULL },	{ "fifo", &worker->fifo, NULL },
		{ "copies", &worker->copies, NULL },	{ "turns", &worker->turns, NULL },
		{ "period", NULL, &worker->period_ns }, { "work", NULL, &worker->work_ns },
	};
	const char *name = strsep(&setting, "=");

	must(setting, name);
	if (!strcmp(name, "name")) {
		worker->name = setting;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (strcmp(name, fields[i].name))
			continue;
		if (fields[i].number)
			*fields[i].number = strtol(setting, NULL, 10);
		else
			*fields[i].time = duration(setting);
		return;
	}
	must(false, name);
}

static void add_partner(struct worker *first)
{
	struct worker *second = &workers[worker_count++];
	int there[2], back[2];

	must(!pipe(there) && !pipe(back), "pipe");
	*second = *first;
	second->cpu = first->peer_cpu >= 0 ? first->peer_cpu : first->cpu;
	first->serves = true;
	first->partner = second;
	second->partner = first;
	first->out = there[1];
	second->in = there[0];
	second->out = back[1];
	first->in = back[0];
}

static void add_workers(char *spec)
{
	static const struct {
		const char *name;
		void (*turn)(struct worker *self);
	} behaviours[] = {
		{ "busy", busy },	  { "sleeper", sleeper }, { "renamer", renamer },
		{ "pingpong", pingpong }, { "racer", racer },	  { "parked", NULL },
	};
	struct worker model = { .name = strsep(&spec, ":"),
				.cpu = -1,
				.peer_cpu = -1,
				.copies = 1,
				.turns = -1,
				.period_ns = NS_PER_MS };
	size_t i = 0;

	while (strcmp(behaviours[i].name, model.name))
		must(++i < ARRAY_SIZE(behaviours), model.name);
	model.turn = behaviours[i].turn;
	while (spec)
		set(&model, strsep(&spec, ","));
	for (long copy = 0; copy < model.copies; copy++) {
		must(worker_count + 2 <= MAX_THREADS, "too many threads");
		workers[worker_count++] = model;
		if (model.turn == pingpong || model.turn == racer)
			add_partner(&workers[worker_count - 1]);
	}
}

static void read_task_file(pid_t tid, const char *file, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/task/%d/%s", tid, file);
	must(!read_small_file(path, text, size), path);
}

static unsigned long long switches_of(pid_t tid)
{
	static const char label[] = "voluntary_ctxt_switches:";
	unsigned long long sum = 0;
	char text[8192];

	read_task_file(tid, "status", text, sizeof(text));
	for (char *at = text; (at = strstr(at, label));)
		sum += strtoull(at + strlen(label), &at, 10);
	return sum;
}

/* The counters of a thread that is about to park, once it has. */
static struct schedstat parked_schedstat(pid_t tid)
{
	struct schedstat stat;
	char text[256], *at;

	/* This file says "running" until the thread is off its CPU. */
	for (read_task_file(tid, "syscall", text, sizeof(text)); *text == 'r';
	     read_task_file(tid, "syscall", text, sizeof(text)))
		sleep_for(100 * NS_PER_US);
	read_task_file(tid, "schedstat", text, sizeof(text));
	stat.run_ns = strtoull(text, &at, 10);
	stat.wait_ns = strtoull(at, &at, 10);
	stat.count = strtoull(at, &at, 10);
	stat.switches = switches_of(tid);
	return stat;
}

static void write_schedstats(const char *path)
{
	FILE *out = fopen(path, "w");

	must(out, path);
	for (const struct worker *worker = workers; worker < workers + worker_count; worker++) {
		struct schedstat after = parked_schedstat(worker->tid);

		fprintf(out,
			"{\"name\":\"%s\",\"tid\":%d,\"turns\":%ld,\"count\":%llu,\"wait_ns\":%llu,"
			"\"run_ns\":%llu,\"switches\":%llu}\n",
			worker->name, worker->tid, worker->done, after.count - worker->before.count,
			after.wait_ns - worker->before.wait_ns,
			after.run_ns - worker->before.run_ns,
			after.switches - worker->before.switches);
	}
	must(!fclose(out), path);
}

static void await_workers(void)
{
	for (size_t i = 0; i < worker_count; i++)
		while (sem_wait(&arrived))
			;
}

static void await_signal(int number, uint64_t timeout_ns)
{
	struct timespec timeout = timespec_from_ns(timeout_ns);
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	sigtimedwait(&set, NULL, timeout_ns ? &timeout : NULL);
}

static void create_workers(void)
{
	pthread_attr_t small_stack;
	sigset_t signals;
	pthread_t thread;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	sem_init(&arrived, 0, 0);
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, STACK_SIZE);
	for (size_t i = 0; i < worker_count; i++)
		must(!pthread_create(&thread, &small_stack, work, &workers[i]), "pthread_create");
	await_workers();
}

int main(int argc, char **argv)
{
	const char *stats = NULL;
	uint64_t duration_ns = 0;
	bool gated = false;

	for (int option; (option = getopt(argc, argv, "d:s:w")) != -1;) {
		must(option != '?', "option");
		duration_ns = option == 'd' ? duration(optarg) : duration_ns;
		stats = option == 's' ? optarg : stats;
		gated |= option == 'w';
	}
	while (optind < argc)
		add_workers(argv[optind++]);
	create_workers();
	for (size_t i = 0; gated && i < worker_count; i++)
		workers[i].before = parked_schedstat(workers[i].tid);
	say("ready");
	if (gated)
		await_signal(SIGUSR1, 0);
	started = 1;
	futex(&started, FUTEX_WAKE, INT32_MAX);
	/* If the first thread has a number of turns, the run lasts until all have had theirs. */
	if (workers[0].turns < 0) {
		await_signal(SIGTERM, duration_ns);
		stopping = true;
	}
	await_workers();
	if (stats)
		write_schedstats(stats);
	if (gated) {
		say("done");
		await_signal(SIGTERM, 0);
	}
	return 0;
}
