/*
 * The library has no thread of its own and, once joined, no descriptor. A wait that finds no lease
 * moves the connection on by one step, a few times a second.
 */
#include "client/link.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/handshake.h"
#include "client/name.h"
#include "client/spin.h"

#define RETRY_NS 200000000U
#define RETRY_REFUSED_NS 2000000000U
#define ANSWER_POLL_NS 4000000U
#define JOIN_TIMEOUT_MS 100
#define DIR_SIZE sizeof(((struct sockaddr_un *)0)->sun_path)

struct wakelat_link wakelat_link = { .next_try_ns = UINT64_MAX };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Guarded by `lock`. */
static struct {
	char dir[DIR_SIZE];
	char name[GROUP_NAME_SIZE];
	bool name_is_programs;
	bool watching_forks;
	bool joined;
	int fd;
	ino_t inode;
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

/* The child is another client: it must not write in its parent's report. */
static void after_fork_in_child(void)
{
	int saved_errno = errno;
	void *decision = (void *)wakelat_link.decision;

	pthread_mutex_init(&lock, NULL);
	hang_up();
	wakelat_link.decision = NULL;
	wakelat_recent.uses_left = 0;
	/* The report stays mapped: the child of a signal handler may be in the middle of a wait. */
	if (decision)
		munmap(decision, sizeof(struct decision_page));
	wakelat_link.generation++;
	wakelat_link.next_try_ns = target.name[0] ? 0 : UINT64_MAX;
	target.joined = false;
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
	wakelat_link.generation++;
	wakelat_link.decision = page;
	return 0;
}

static int dial(void)
{
	char name[GROUP_NAME_SIZE];
	struct stat file;
	int fd = -1;

	/* A governor that found the program's name taken has added the pid to it. */
	if (target.name_is_programs) {
		group_name_from(name, target.name, getpid());
		fd = wakelat_handshake_connect(target.dir, name, true);
	}
	if (fd < 0)
		fd = wakelat_handshake_connect(target.dir, target.name, target.name_is_programs);
	if (fd < 0)
		return fd;
	target.fd = fd;
	target.inode = fstat(fd, &file) ? 0 : file.st_ino;
	wakelat_link.pending = true;
	return 0;
}

static int take_answer(int timeout_ms)
{
	struct pollfd answer = { .fd = target.fd, .events = POLLIN };
	int fds[2];
	int result;

	if (timeout_ms)
		poll(&answer, 1, timeout_ms);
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

static int advance(int timeout_ms)
{
	uint64_t delay_ns = RETRY_NS;
	int result = 0;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (!socket_is_ours()) {
		hang_up();
		result = dial();
	}
	if (!result)
		result = take_answer(timeout_ms);
	pthread_setcancelstate(cancel_state, NULL);

	if (wakelat_link.pending)
		delay_ns = ANSWER_POLL_NS;
	else if (result && result != -ENOENT)
		delay_ns = RETRY_REFUSED_NS;
	wakelat_link.next_try_ns = link_clock_ns(CLOCK_MONOTONIC_COARSE) + delay_ns;
	target.joined = !result;
	return result;
}

static bool is_governed(void)
{
	const struct decision_page *page = wakelat_link.decision;

	return target.joined && page &&
	       lease_holds(page->valid_until_ns, link_clock_ns(CLOCK_MONOTONIC_COARSE));
}

void wakelat_link_tend(void)
{
	int saved_errno = errno;

	if (pthread_mutex_trylock(&lock))
		return;
	/* Another thread may have taken the step meanwhile, and a second would join us twice. */
	if (!is_governed() && link_clock_ns(CLOCK_MONOTONIC_COARSE) >= wakelat_link.next_try_ns)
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
	if (target.name[0])
		return strcmp(name, target.name) ? -EISCONN : 0;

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
	return 0;
}

int wakelat_join(const char *group)
{
	int saved_errno = errno;
	int result;

	pthread_mutex_lock(&lock);
	result = choose_target(group);
	if (!result && !is_governed())
		result = advance(JOIN_TIMEOUT_MS);
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
	return result;
}
