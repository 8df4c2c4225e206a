/*
 * The library has no thread of its own and, once joined, no descriptor. A wait that finds no lease
 * moves the connection on by one step, a few times a second.
 */
#include "client/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/handshake.h"
#include "client/name.h"
#include "client/raw_syscall.h"

#define RETRY_NS 200000000U
#define RETRY_FULL_NS 20000000U
#define RETRY_REFUSED_NS 2000000000U
#define ANSWER_POLL_NS 4000000U
#define JOIN_TIMEOUT_NS 100000000U
#define DIR_SIZE sizeof(((struct sockaddr_un *)0)->sun_path)

/* A lazy client connects after so many waits in so short a time: 100 a second. */
#define BUSY_WAITS 16
#define BUSY_WINDOW_NS 160000000U

/*
 * Above the numbers that a program may expect from its next open(), and within the kernel's first
 * table of 64: to grow the table, a process with threads waits for an RCU grace period.
 */
#define SOCKET_FD_FLOOR 60

struct wakelat_link wakelat_link = { .next_try_ns = NO_GROUP_YET };
THREAD_LOCAL struct recent_decision wakelat_recent;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Guarded by `lock`. */
static struct {
	char dir[DIR_SIZE];
	char name[GROUP_NAME_SIZE];
	bool name_is_programs;
	bool provisional;
	bool watching_forks;
	bool joined;
	int fd;
	ino_t inode;

	bool (*may_connect)(void); /* NULL unless the client is lazy */
	uint64_t window_ns;
	unsigned int waits_in_window;
} target = { .fd = -1 };

/* The program knows nothing of our socket, and may have closed it and used the number again. */
static bool socket_is_ours(void)
{
	struct stat file;

	return target.fd >= 0 && !fstat(target.fd, &file) && S_ISSOCK(file.st_mode) &&
	       file.st_ino == target.inode;
}

static void hang_up(void)
{
	if (socket_is_ours())
		close(target.fd);
	target.fd = -1;
	wakelat_link.pending = false;
}

/*
 * The child keeps its parent's pages, and so needs no socket. A new generation gives its thread a
 * slot of its own in the report. No system call is made unless a connection was under way.
 */
static void after_fork_in_child(void)
{
	int saved_errno = errno;

	pthread_mutex_init(&lock, NULL);
	hang_up();
	wakelat_recent.uses_left = 0;
	wakelat_recent.unreported_quick = 0;
	wakelat_link.inherited = wakelat_link.decision != NULL;
	wakelat_link.generation++;
	if (wakelat_link.next_try_ns < NEVER_AGAIN)
		wakelat_link.next_try_ns = 0;
	target.waits_in_window = 0;
	errno = saved_errno;
}

static void *map_over(const void *old, size_t size, int protection, int fd)
{
	return mmap((void *)old, size, protection, MAP_SHARED | (old ? MAP_FIXED : 0), fd, 0);
}

int wakelat_link_adopt(int decision_fd, int report_fd)
{
	void *page;

	if (!wakelat_handshake_page_ok(decision_fd, DECISION_MAGIC, sizeof(struct decision_page)) ||
	    !wakelat_handshake_page_ok(report_fd, REPORT_MAGIC, sizeof(struct report_page)))
		return -EPROTO;
	page = map_over(wakelat_link.report, sizeof(struct report_page), PROT_READ | PROT_WRITE,
			report_fd);
	if (page == MAP_FAILED)
		return -errno;
	wakelat_link.report = page;
	page = map_over(wakelat_link.decision, sizeof(struct decision_page), PROT_READ,
			decision_fd);
	if (page == MAP_FAILED)
		return -errno;
	wakelat_link.inherited = false;
	wakelat_link.generation++;
	wakelat_link.decision = page;
	return 0;
}

static int move_out_of_the_way(int fd)
{
	int moved = fd < SOCKET_FD_FLOOR ? fcntl(fd, F_DUPFD_CLOEXEC, SOCKET_FD_FLOOR) : -1;

	if (moved < 0)
		return fd;
	close(fd);
	return moved;
}

static int dial(int timeout_ms)
{
	char name[GROUP_NAME_SIZE];
	struct stat file;
	int fd = -1;

	/* A governor that found the program's name taken has added the pid to it. */
	if (target.name_is_programs) {
		group_name_from(name, target.name, getpid());
		fd = wakelat_handshake_connect(target.dir, name, true, timeout_ms);
	}
	if (fd < 0 && fd != -EAGAIN)
		fd = wakelat_handshake_connect(target.dir, target.name, target.name_is_programs,
					       timeout_ms);
	if (fd < 0)
		return fd;
	target.fd = move_out_of_the_way(fd);
	target.inode = fstat(target.fd, &file) ? 0 : file.st_ino;
	wakelat_link.pending = true;
	return 0;
}

static int take_answer(int timeout_ms)
{
	struct pollfd answer = { .fd = target.fd, .events = POLLIN };
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000000L };
	int fds[2];
	int result;

	/* Not poll(), which the shim replaces with a wait that comes back here. */
	if (timeout_ms > 0)
		raw_syscall(SYS_ppoll, (long)&answer, 1, (long)&timeout, 0, 0, 0);
	result = wakelat_handshake_receive(target.fd, fds);
	if (result == -EAGAIN)
		return -ETIMEDOUT;
	hang_up();
	if (result)
		return result;
	result = wakelat_link_adopt(fds[0], fds[1]);
	close(fds[0]);
	close(fds[1]);
	return result;
}

static int ms_until(uint64_t deadline_ns)
{
	uint64_t now_ns = deadline_ns ? link_clock_ns(CLOCK_MONOTONIC) : 0;

	return now_ns < deadline_ns ? (int)((deadline_ns - now_ns) / 1000000U) : 0;
}

/* With a `deadline_ns` of 0 it never blocks. */
static int advance(uint64_t deadline_ns)
{
	uint64_t delay_ns = RETRY_NS;
	int result = 0;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (!socket_is_ours()) {
		hang_up();
		do
			result = dial(ms_until(deadline_ns));
		while (result == -EAGAIN && ms_until(deadline_ns));
	}
	if (!result)
		result = take_answer(ms_until(deadline_ns));
	pthread_setcancelstate(cancel_state, NULL);

	if (wakelat_link.pending)
		delay_ns = ANSWER_POLL_NS;
	else if (result == -EAGAIN)
		delay_ns = RETRY_FULL_NS;
	else if (result && result != -ENOENT)
		delay_ns = RETRY_REFUSED_NS;
	wakelat_link.next_try_ns = link_clock_ns(CLOCK_MONOTONIC_COARSE) + delay_ns;
	target.joined = !result;
	return result == -EAGAIN ? -ETIMEDOUT : result;
}

static bool is_governed(void)
{
	const struct decision_page *page = wakelat_link.decision;

	return target.joined && page && !link_is_orphaned() &&
	       lease_holds(page->valid_until_ns, link_clock_ns(CLOCK_MONOTONIC_COARSE));
}

/* Counts one wait. */
static bool waits_often(uint64_t now_ns)
{
	if (!target.waits_in_window || now_ns - target.window_ns > BUSY_WINDOW_NS) {
		target.window_ns = now_ns;
		target.waits_in_window = 0;
	}
	return ++target.waits_in_window >= BUSY_WAITS;
}

static bool step_is_due(void)
{
	uint64_t now_ns = link_clock_ns(CLOCK_MONOTONIC_COARSE);

	/* Another thread may have taken the step meanwhile, and a second would join us twice. */
	if (is_governed() || now_ns < wakelat_link.next_try_ns)
		return false;
	if (!target.may_connect || wakelat_link.pending)
		return true;
	if (!waits_often(now_ns))
		return false;
	if (target.may_connect())
		return true;
	wakelat_link.next_try_ns = NEVER_AGAIN;
	return false;
}

void wakelat_link_poll(void)
{
	int saved_errno = errno;

	if (pthread_mutex_trylock(&lock))
		return;
	if (step_is_due())
		advance(0);
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
}

static int choose_target(const char *group)
{
	const char *dir = secure_getenv(RUN_DIR_VARIABLE);
	char name[GROUP_NAME_SIZE];

	if (!group) {
		group = secure_getenv(GROUP_VARIABLE);
		group = group && *group ? group : NULL;
	}
	if (group && !group_name_valid(group))
		return -EINVAL;
	group_name_from(name, group ? group : program_invocation_short_name, 0);
	if (!strcmp(name, target.name))
		return 0;
	if (target.name[0] && !target.provisional)
		return -EISCONN;

	if (!dir || !*dir)
		dir = DEFAULT_RUN_DIR;
	if (strlen(dir) + strlen(name) + sizeof("/.sock") > DIR_SIZE)
		return -ENAMETOOLONG;
	if (!target.watching_forks && pthread_atfork(NULL, NULL, after_fork_in_child))
		return -ENOMEM;
	target.watching_forks = true;
	memcpy(target.dir, dir, strlen(dir) + 1);
	memcpy(target.name, name, sizeof(name));
	target.name_is_programs = !group;
	target.joined = false;
	hang_up();
	return 0;
}

static void choose_default_target(void)
{
	int saved_errno = errno;

	wakelat_link.next_try_ns = choose_target(NULL) ? NEVER_AGAIN : 0;
	errno = saved_errno;
}

void wakelat_link_join_lazily(bool (*may_connect)(void))
{
	pthread_mutex_lock(&lock);
	target.may_connect = may_connect;
	choose_default_target();
	pthread_mutex_unlock(&lock);
}

void wakelat_link_join_provisionally(void)
{
	if (pthread_mutex_trylock(&lock))
		return;
	if (wakelat_link.next_try_ns == NO_GROUP_YET) {
		target.provisional = true;
		choose_default_target();
	}
	pthread_mutex_unlock(&lock);
}

int wakelat_join(const char *group)
{
	int saved_errno = errno;
	int result;

	pthread_mutex_lock(&lock);
	result = choose_target(group);
	if (!result)
		target.provisional = false;
	if (!result && (!is_governed() || wakelat_link.inherited))
		result = advance(link_clock_ns(CLOCK_MONOTONIC) + JOIN_TIMEOUT_NS);
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
	return result;
}
