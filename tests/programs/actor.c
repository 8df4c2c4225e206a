/*
 * Threads that follow a script, for planting locks, chains, bursts and floods.
 *
 *	actor [-d TIME] [-m FILE] NAME[*COPIES]:STEP,STEP,... ...
 *
 * Each argument is a thread that repeats its steps. "ready" is printed once all exist. At SIGTERM,
 * or after -d, the longest wait for a lock is printed as "longest MILLISECONDS". Processes that
 * give the same -m FILE share their locks and semaphores, which are numbered from 0 to 7.
 *
 *	sleep=TIME	sleeps
 *	every=TIME	sleeps until the next multiple of TIME
 *	work=TIME	uses that much CPU time
 *	lock=N, unlock=N, post=N, wait=N, yield
 *	park		does nothing more
 *	touch=FILE	reads a byte of a random page of FILE, through a mapping
 *	flood=PORT	sends 64 datagrams to a socket of its own on loopback, which nobody reads
 *	accept=PORT	takes an HTTP request on loopback
 *	reply		answers it
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/udp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/array.h"
#include "programs/common.h"

enum {
	OBJECTS = 8,
	MAX_STEPS = 16,
	MAX_SCRIPTS = 16,
	SEGMENTS = 64,
	SEGMENT_SIZE = 16
};

struct shared {
	bool initialised;
	pthread_mutex_t locks[OBJECTS];
	sem_t semaphores[OBJECTS];
};

struct step {
	void (*run)(const struct step *step);
	uint64_t value; /* a time, an object's number, or the size of `pages` */
	int fd;
	const volatile char *pages;
};

struct script {
	struct step steps[MAX_STEPS];
	size_t count;
};

static struct shared *shared;
static atomic_ullong longest_ns;
static pthread_barrier_t all_named;
static _Thread_local int connection = -1;

static void step_sleep(const struct step *step)
{
	sleep_for(step->value);
}

static void step_every(const struct step *step)
{
	struct timespec next = timespec_from_ns((monotonic_ns() / step->value + 1) * step->value);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
}

static void step_work(const struct step *step)
{
	uint64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + step->value;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		spin_for(10 * NS_PER_US);
}

static void step_lock(const struct step *step)
{
	unsigned long long start_ns = monotonic_ns(), took_ns, seen_ns = longest_ns;

	pthread_mutex_lock(&shared->locks[step->value]);
	took_ns = monotonic_ns() - start_ns;
	while (took_ns > seen_ns && !atomic_compare_exchange_weak(&longest_ns, &seen_ns, took_ns))
		;
}

static void step_unlock(const struct step *step)
{
	pthread_mutex_unlock(&shared->locks[step->value]);
}

static void step_post(const struct step *step)
{
	sem_post(&shared->semaphores[step->value]);
}

static void step_wait(const struct step *step)
{
	sem_wait(&shared->semaphores[step->value]);
}

static void step_yield(const struct step *step)
{
	(void)step;
	sched_yield();
}

static void step_park(const struct step *step)
{
	(void)step;
	for (;;)
		pause();
}

static void step_touch(const struct step *step)
{
	(void)step->pages[(uint64_t)random() % step->value];
}

static void step_flood(const struct step *step)
{
	static const char datagrams[SEGMENTS * SEGMENT_SIZE];

	must(send(step->fd, datagrams, sizeof(datagrams), 0) >= 0, "send");
}

static void step_accept(const struct step *step)
{
	char request[4096];

	connection = accept(step->fd, NULL, NULL);
	must(connection >= 0 && read(connection, request, sizeof(request)) >= 0, "accept");
}

static void step_reply(const struct step *step)
{
	static const char reply[] = "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n";

	(void)step;
	send(connection, reply, strlen(reply), MSG_NOSIGNAL);
	close(connection);
}

static void parse_time(struct step *step, const char *text)
{
	step->value = duration(text);
}

static void parse_object(struct step *step, const char *text)
{
	step->value = strtoull(text, NULL, 10);
	must(step->value < OBJECTS, text);
}

static void map_pages(struct step *step, const char *path)
{
	int fd = open(path, O_RDONLY);
	void *pages;

	must(fd >= 0, path);
	step->value = lseek(fd, 0, SEEK_END);
	pages = mmap(NULL, step->value, PROT_READ, MAP_SHARED, fd, 0);
	must(pages != MAP_FAILED, path);
	step->pages = pages;
	close(fd);
}

static struct sockaddr_in bind_loopback(struct step *step, int type, const char *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(strtol(port, NULL, 10)),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	step->fd = socket(AF_INET, type, 0);
	must(!setsockopt(step->fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
		     !bind(step->fd, (struct sockaddr *)&address, sizeof(address)),
	     "bind");
	return address;
}

/* On loopback the receiver cuts a send into its datagrams, so it has most of the work. */
static void open_flood(struct step *step, const char *port)
{
	struct sockaddr_in address = bind_loopback(step, SOCK_DGRAM, port);

	must(!connect(step->fd, (struct sockaddr *)&address, sizeof(address)) &&
		     !setsockopt(step->fd, SOL_UDP, UDP_SEGMENT, &(int){ SEGMENT_SIZE },
				 sizeof(int)),
	     "UDP_SEGMENT");
}

static void open_listener(struct step *step, const char *port)
{
	bind_loopback(step, SOCK_STREAM, port);
	must(!listen(step->fd, SOMAXCONN), "listen");
}

static struct step parse_step(char *text)
{
	static const struct {
		const char *name;
		void (*run)(const struct step *step);
		void (*parse)(struct step *step, const char *text);
	} kinds[] = {
		{ "sleep", step_sleep, parse_time },
		{ "every", step_every, parse_time },
		{ "work", step_work, parse_time },
		{ "lock", step_lock, parse_object },
		{ "unlock", step_unlock, parse_object },
		{ "post", step_post, parse_object },
		{ "wait", step_wait, parse_object },
		{ "yield", step_yield, NULL },
		{ "park", step_park, NULL },
		{ "touch", step_touch, map_pages },
		{ "flood", step_flood, open_flood },
		{ "accept", step_accept, open_listener },
		{ "reply", step_reply, NULL },
	};
	const char *name = strsep(&text, "=");
	struct step step = { 0 };
	size_t i = 0;

	while (strcmp(kinds[i].name, name))
		must(++i < ARRAY_SIZE(kinds), name);
	must(!text == !kinds[i].parse, name);
	step.run = kinds[i].run;
	if (kinds[i].parse)
		kinds[i].parse(&step, text);
	return step;
}

static void *follow(void *argument)
{
	const struct script *script = argument;

	pthread_barrier_wait(&all_named);
	for (size_t i = 0;; i = (i + 1) % script->count)
		script->steps[i].run(&script->steps[i]);
	return NULL;
}

static long copies_of(const char *spec)
{
	const char *mark = spec + strcspn(spec, "*:");

	return *mark == '*' ? strtol(mark + 1, NULL, 10) : 1;
}

static void start_threads(struct script *script, char *spec)
{
	long copies = copies_of(spec);
	char *name = strsep(&spec, ":");
	pthread_t thread;

	name[strcspn(name, "*")] = '\0';
	must(spec, name);
	while (spec) {
		must(script->count < MAX_STEPS, "too many steps");
		script->steps[script->count++] = parse_step(strsep(&spec, ","));
	}
	while (copies-- > 0)
		must(!pthread_create(&thread, NULL, follow, script) &&
			     !pthread_setname_np(thread, name),
		     name);
}

static void map_shared(const char *path)
{
	int fd = path ? open(path, O_RDWR | O_CREAT, 0600) : memfd_create("actor", 0);
	pthread_mutexattr_t attributes;

	must(fd >= 0 && !flock(fd, LOCK_EX) && !ftruncate(fd, sizeof(*shared)), "-m");
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	must(shared != MAP_FAILED, "mmap");
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	for (size_t i = 0; !shared->initialised && i < OBJECTS; i++) {
		pthread_mutex_init(&shared->locks[i], &attributes);
		sem_init(&shared->semaphores[i], 1, 0);
	}
	shared->initialised = true;
	flock(fd, LOCK_UN);
	close(fd);
}

int main(int argc, char **argv)
{
	static struct script scripts[MAX_SCRIPTS];
	struct timespec lifetime = { .tv_sec = 3600 };
	const char *path = NULL;
	unsigned threads = 1;
	sigset_t term;

	for (int option; (option = getopt(argc, argv, "d:m:")) != -1;) {
		must(option != '?', "option");
		lifetime = option == 'd' ? timespec_from_ns(duration(optarg)) : lifetime;
		path = option == 'm' ? optarg : path;
	}
	must(argc - optind <= MAX_SCRIPTS, "too many scripts");
	map_shared(path);
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	/* A real-time loop keeps this thread off its CPU, but not a signal that kills. */
	alarm(lifetime.tv_sec + 2);
	for (int i = optind; i < argc; i++)
		threads += copies_of(argv[i]);
	pthread_barrier_init(&all_named, NULL, threads);
	for (int i = optind; i < argc; i++)
		start_threads(&scripts[i - optind], argv[i]);
	say("ready");
	pthread_barrier_wait(&all_named);
	while (sigtimedwait(&term, NULL, &lifetime) < 0 && errno == EINTR)
		;
	printf("longest %llu\n", (unsigned long long)(longest_ns / NS_PER_MS));
	return 0;
}
