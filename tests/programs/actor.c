/*
 * Threads that follow a script, for planting locks, chains, bursts and floods.
 *
 *	actor [-d TIME] [-m FILE] NAME[*COPIES]:STEP,STEP,... ...
 *
 * Each argument is a thread that repeats its steps. "ready" is printed once all exist. At SIGTERM,
 * or after -d, the longest wait for a lock, or in a step of the second list, is printed as
 * "longest MILLISECONDS". Processes that give the same -m FILE share their locks and semaphores,
 * which are numbered from 0 to 7.
 *
 *	sleep=TIME	sleeps
 *	every=TIME	sleeps until the next multiple of TIME
 *	work=TIME	uses that much CPU time
 *	lock=N, unlock=N, post=N, wait=N, yield
 *	park		does nothing more
 *	touch=FILE	reads a byte of a random page of FILE, through a mapping
 *	flood=PORT	sends 64 datagrams to a socket of its own on loopback, which drops them
 *	accept=PORT	takes an HTTP request on loopback
 *	reply		answers it
 *	rdlock=N, wrlock=N	takes one of the process's own rwlocks, for good
 *	drain=FILE	reads all that there is of a FIFO, or of a file from its start
 *	dump=FILE	writes 64 MiB to FILE, past the page cache
 *	populate=MIB	maps that much memory, fills it in one system call, and unmaps it
 *	listen_idly	waits in io_uring for a socket to which nobody writes
 *
 *	log=FILE	writes 2 kB to a FIFO
 *	unmap=MIB	unmaps one more page of a filled mapping of that size; for one thread only
 *	spawn=TIME	waits, as in vfork, for a child that sleeps for that long
 *	pread=FILE, aio=FILE, uring=FILE	reads a page past the page cache, and waits for it
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <netinet/udp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/array.h"
#include "programs/common.h"
#include "programs/ring.h"

enum {
	OBJECTS = 8,
	MAX_STEPS = 16,
	MAX_SCRIPTS = 16,
	SEGMENTS = 64,
	SEGMENT_SIZE = 16,
	FILTER_STEPS = 512,
	MIB = 1024 * 1024,
	BLOCK = 4096,
	DUMP_SIZE = 64 * MIB
};

struct shared {
	bool initialised;
	pthread_mutex_t locks[OBJECTS];
	sem_t semaphores[OBJECTS];
};

struct step {
	void (*run)(const struct step *step);
	uint64_t value; /* a time, an object's number, or a size */
	int fd;
	const volatile char *pages;
	char *memory;
};

struct script {
	struct step steps[MAX_STEPS];
	size_t count;
};

static struct shared *shared;
static pthread_rwlock_t rwlocks[OBJECTS];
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

static void note_wait_since(uint64_t start_ns)
{
	unsigned long long took_ns = monotonic_ns() - start_ns, seen_ns = longest_ns;

	while (took_ns > seen_ns && !atomic_compare_exchange_weak(&longest_ns, &seen_ns, took_ns))
		;
}

static void step_lock(const struct step *step)
{
	uint64_t start_ns = monotonic_ns();

	pthread_mutex_lock(&shared->locks[step->value]);
	note_wait_since(start_ns);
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

static void step_rdlock(const struct step *step)
{
	pthread_rwlock_rdlock(&rwlocks[step->value]);
}

static void step_wrlock(const struct step *step)
{
	pthread_rwlock_wrlock(&rwlocks[step->value]);
}

static void step_drain(const struct step *step)
{
	char bytes[16 * BLOCK];

	lseek(step->fd, 0, SEEK_SET); /* fails for a FIFO */
	while (read(step->fd, bytes, sizeof(bytes)) > 0)
		;
}

static void step_dump(const struct step *step)
{
	must(pwrite(step->fd, step->memory, DUMP_SIZE, 0) == DUMP_SIZE, "dump");
}

/* With huge pages there would be too few for the kernel to take long over them. */
static char *map_filled(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED, "mmap");
	madvise(memory, size, MADV_NOHUGEPAGE);
	must(!madvise(memory, size, MADV_POPULATE_WRITE), "MADV_POPULATE_WRITE");
	return memory;
}

static void step_populate(const struct step *step)
{
	munmap(map_filled(step->value), step->value);
}

static void step_log(const struct step *step)
{
	static const char line[2048];
	uint64_t start_ns = monotonic_ns();

	must(write(step->fd, line, sizeof(line)) > 0, "log");
	note_wait_since(start_ns);
}

static void step_unmap(const struct step *step)
{
	static size_t unmapped;
	uint64_t start_ns = monotonic_ns();

	unmapped += getpagesize();
	must(unmapped <= step->value &&
		     !munmap(step->memory + step->value - unmapped, getpagesize()),
	     "unmap");
	note_wait_since(start_ns);
}

static int be_child(void *ns)
{
	prctl(PR_SET_NAME, "child");
	sleep_for(*(uint64_t *)ns);
	return 0;
}

/* This is vfork with a stack for the child, which may then call functions. */
static void step_spawn(const struct step *step)
{
	_Alignas(16) char stack[16 * BLOCK];
	uint64_t start_ns = monotonic_ns(), ns = step->value;
	pid_t child = clone(be_child, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, &ns);

	must(child > 0 && waitpid(child, NULL, 0) == child, "spawn");
	note_wait_since(start_ns);
}

static void step_pread(const struct step *step)
{
	uint64_t start_ns = monotonic_ns();

	must(pread(step->fd, step->memory, BLOCK, 0) == BLOCK, "pread");
	note_wait_since(start_ns);
}

static void step_aio(const struct step *step)
{
	static _Thread_local aio_context_t context;
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_PREAD,
				.aio_fildes = step->fd,
				.aio_buf = (uintptr_t)step->memory,
				.aio_nbytes = BLOCK };
	struct io_event done = { 0 };
	uint64_t start_ns;

	must(context || !syscall(SYS_io_setup, 1, &context), "io_setup");
	start_ns = monotonic_ns();
	must(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }) == 1 &&
		     syscall(SYS_io_getevents, context, 1, 1, &done, NULL) == 1 &&
		     done.res == BLOCK,
	     "aio");
	note_wait_since(start_ns);
}

static int read_through_ring(int fd, char *block)
{
	static _Thread_local struct ring ring;

	if (!ring.queues)
		ring_open(&ring);
	ring_add(&ring, IORING_OP_READ, fd, block, BLOCK);
	return ring_wait(&ring).result;
}

static void step_uring(const struct step *step)
{
	uint64_t start_ns = monotonic_ns();

	must(read_through_ring(step->fd, step->memory) == BLOCK, "uring");
	note_wait_since(start_ns);
}

static void step_listen_idly(const struct step *step)
{
	char block[BLOCK];
	int pair[2];

	(void)step;
	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair), "socketpair");
	must(read_through_ring(pair[0], block) > 0, "uring");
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

static void parse_mib(struct step *step, const char *mib)
{
	step->value = strtoull(mib, NULL, 10) * MIB;
}

static void map_heap(struct step *step, const char *mib)
{
	parse_mib(step, mib);
	step->memory = map_filled(step->value);
}

static void open_file(struct step *step, const char *path, int flags)
{
	step->fd = open(path, flags, 0600);
	must(step->fd >= 0, path);
}

static void open_to_drain(struct step *step, const char *path)
{
	open_file(step, path, O_RDONLY | O_NONBLOCK);
}

static void open_to_log(struct step *step, const char *path)
{
	open_file(step, path, O_WRONLY);
}

static void open_to_dump(struct step *step, const char *path)
{
	open_file(step, path, O_WRONLY | O_CREAT | O_DIRECT);
	step->memory = map_filled(DUMP_SIZE);
}

static void open_to_read(struct step *step, const char *path)
{
	open_file(step, path, O_RDONLY | O_DIRECT);
	step->memory = map_filled(BLOCK);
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

/*
 * A softirq stops after so many packets, or so much time. What a packet costs depends on the caches
 * between two CPUs, so a slow filter sees to it that time is the limit on every machine.
 */
static void attach_slow_filter(int fd)
{
	struct sock_filter steps[FILTER_STEPS] = { BPF_STMT(BPF_LD | BPF_LEN, 0) };
	const struct sock_fprog filter = { FILTER_STEPS, steps };

	for (int i = 1; i < FILTER_STEPS - 1; i++)
		steps[i] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, 1021);
	steps[FILTER_STEPS - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0);
	must(!setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)), "a filter");
}

/* On loopback the receiver cuts a send into its datagrams, so it has most of the work. */
static void open_flood(struct step *step, const char *port)
{
	struct sockaddr_in address = bind_loopback(step, SOCK_DGRAM, port);

	attach_slow_filter(step->fd);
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
		{ "rdlock", step_rdlock, parse_object },
		{ "wrlock", step_wrlock, parse_object },
		{ "drain", step_drain, open_to_drain },
		{ "dump", step_dump, open_to_dump },
		{ "populate", step_populate, parse_mib },
		{ "listen_idly", step_listen_idly, NULL },
		{ "log", step_log, open_to_log },
		{ "unmap", step_unmap, map_heap },
		{ "spawn", step_spawn, parse_time },
		{ "pread", step_pread, open_to_read },
		{ "aio", step_aio, open_to_read },
		{ "uring", step_uring, open_to_read },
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
	for (size_t i = 0; i < OBJECTS; i++)
		pthread_rwlock_init(&rwlocks[i], NULL);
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
