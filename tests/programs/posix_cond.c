/* posix_cond CASE...: what POSIX promises of condition variables, with and without the shim. */
#include <dlfcn.h>
#include <errno.h>

#include "waits.h"

#define CROWD 10

static int turns = 20000;

struct game {
	pthread_mutex_t mutex;
	pthread_cond_t conds[2];
	int turn;
	int (*wait)(pthread_cond_t *cond, pthread_mutex_t *mutex);
	int (*signal)(pthread_cond_t *cond);
};

/* Signals after the unlock, on every other turn: the case that a careless shim loses. */
static void play(struct game *game, int player)
{
	unsigned int seed = (unsigned int)player;

	pin_to_nth(player);
	for (int i = 0; i < turns; i++) {
		pthread_mutex_lock(&game->mutex);
		while (game->turn != player) {
			errno = EDOM;
			EXPECT(!game->wait(&game->conds[player], &game->mutex) && errno == EDOM);
		}
		game->turn = !player;
		if (i % 2)
			game->signal(&game->conds[!player]);
		pthread_mutex_unlock(&game->mutex);
		dawdle(&seed);
		if (!(i % 2))
			game->signal(&game->conds[!player]);
	}
}

static void *play_second(void *game)
{
	play(game, 1);
	return NULL;
}

static void play_in_threads(struct game *game)
{
	pthread_t thread;

	pin_to_nth(0);
	thread = start_thread(play_second, game);
	play(game, 0);
	join_thread(thread);
}

static void handoffs(void)
{
	play_in_threads(&(struct game){ .wait = pthread_cond_wait, .signal = pthread_cond_signal });
}

/* Where there is one, the old version's variable is a pointer, and owns no bytes after that. */
static void old_version(void)
{
	struct game game = {
		.wait = dlvsym(RTLD_DEFAULT, "pthread_cond_wait", "GLIBC_2.2.5"),
		.signal = dlvsym(RTLD_DEFAULT, "pthread_cond_signal", "GLIBC_2.2.5"),
	};
	const size_t rest = sizeof(game.conds[0]) - sizeof(void *);
	char *tail = (char *)&game.conds[0] + sizeof(void *);

	if (!game.wait) {
		handoffs();
		return;
	}
	memset(tail, 'x', rest);
	play_in_threads(&game);
	for (size_t i = 0; i < rest; i++)
		EXPECT(tail[i] == 'x');
}

static void shared(void)
{
	struct game *game = shared_memory(sizeof(*game));
	pthread_mutexattr_t mutex_attributes;
	pthread_condattr_t attributes;
	pid_t child;

	*game = (struct game){ .wait = pthread_cond_wait, .signal = pthread_cond_signal };
	pthread_mutexattr_init(&mutex_attributes);
	pthread_mutexattr_setpshared(&mutex_attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&game->mutex, &mutex_attributes);
	pthread_condattr_init(&attributes);
	pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_cond_init(&game->conds[0], &attributes);
	pthread_cond_init(&game->conds[1], &attributes);
	turns = 1000; /* each parks, which is slow on a busy machine */
	pin_to_nth(0);
	child = fork();
	play(game, !child);
	if (!child)
		_exit(0);
	expect_child_succeeds(child);
}

static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t plain = PTHREAD_COND_INITIALIZER;

static void timeouts(void)
{
	const struct timespec bad = { .tv_nsec = -1 };
	pthread_condattr_t attributes;
	pthread_cond_t monotonic;
	struct timespec soon;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&monotonic, &attributes);
	EXPECT(pthread_cond_wait(&plain, &checked) == EPERM);
	pthread_mutex_lock(&checked);
	for (uint64_t ns = 1000; ns < 10 * NS_PER_MS; ns *= 4) {
		soon = time_after(CLOCK_REALTIME, ns);
		EXPECT(pthread_cond_timedwait(&plain, &checked, &soon) == ETIMEDOUT);
		EXPECT(has_come(CLOCK_REALTIME, soon));
		soon = time_after(CLOCK_MONOTONIC, ns);
		EXPECT(pthread_cond_timedwait(&monotonic, &checked, &soon) == ETIMEDOUT);
		EXPECT(has_come(CLOCK_MONOTONIC, soon));
		soon = time_after(CLOCK_MONOTONIC, ns);
		EXPECT(pthread_cond_clockwait(&plain, &checked, CLOCK_MONOTONIC, &soon) ==
		       ETIMEDOUT);
		EXPECT(has_come(CLOCK_MONOTONIC, soon));
	}
	EXPECT(pthread_cond_timedwait(&plain, &checked, &bad) == EINVAL);
	EXPECT(pthread_cond_clockwait(&plain, &checked, CLOCK_BOOTTIME, &soon) == EINVAL);
	EXPECT(!pthread_mutex_unlock(&checked));
}

static void unlock_checked(void *unused)
{
	(void)unused;
	EXPECT(!pthread_mutex_unlock(&checked));
}

static void *wait_for_ever(void *unused)
{
	pthread_mutex_lock(&checked);
	pthread_cleanup_push(unlock_checked, NULL);
	while (!pthread_cond_wait(&plain, &checked))
		continue;
	pthread_cleanup_pop(1);
	return unused;
}

static void cancelled(void)
{
	unsigned int seed = 1;

	for (int i = 0; i < 50; i++) {
		pthread_t thread = start_thread(wait_for_ever, NULL);

		usleep((unsigned int)rand_r(&seed) % 200);
		pthread_cond_signal(&plain);
		pthread_cancel(thread);
		EXPECT(join_thread(thread) == PTHREAD_CANCELED);
	}
}

static void *signal_and_die(void *mutex)
{
	pthread_mutex_lock(mutex);
	pthread_cond_signal(&plain);
	return NULL;
}

static void owner_dies(void)
{
	pthread_mutexattr_t attributes;
	pthread_mutex_t robust;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	pthread_mutex_lock(&robust);
	for (int i = 0; i < 50; i++) {
		pthread_t thread = start_thread(signal_and_die, &robust);

		EXPECT(pthread_cond_wait(&plain, &robust) == EOWNERDEAD);
		EXPECT(!pthread_mutex_consistent(&robust));
		join_thread(thread);
	}
	pthread_mutex_unlock(&robust);
}

/* Guarded by `checked`. */
static struct {
	pthread_cond_t *gate;
	int waiting;
	int tickets;
} crowd;

static void *wait_for_ticket(void *unused)
{
	pthread_mutex_lock(&checked);
	crowd.waiting++;
	pthread_cond_signal(&plain);
	while (!crowd.tickets)
		pthread_cond_wait(crowd.gate, &checked);
	crowd.tickets--;
	pthread_mutex_unlock(&checked);
	return unused;
}

/* More waiters than slots; a signal each, or one broadcast; then the variable is gone at once. */
static void crowds(void)
{
	for (int round = 0; round < 60; round++) {
		pthread_t threads[CROWD];

		crowd.gate = shared_memory(sizeof(*crowd.gate));
		crowd.waiting = 0;
		pthread_mutex_lock(&checked);
		for (int i = 0; i < CROWD; i++)
			threads[i] = start_thread(wait_for_ticket, NULL);
		while (crowd.waiting < CROWD)
			pthread_cond_wait(&plain, &checked);
		crowd.tickets = CROWD;
		pthread_mutex_unlock(&checked);
		for (int i = 0; i < (round % 2 ? CROWD : 1); i++)
			(round % 2 ? pthread_cond_signal : pthread_cond_broadcast)(crowd.gate);
		EXPECT(!pthread_cond_destroy(crowd.gate) &&
		       !munmap(crowd.gate, sizeof(*crowd.gate)));
		for (int i = 0; i < CROWD; i++)
			join_thread(threads[i]);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "handoffs", handoffs },   { "old-version", old_version },
		{ "shared", shared },	    { "timeouts", timeouts },
		{ "cancelled", cancelled }, { "owner-dies", owner_dies },
		{ "crowds", crowds },	    { 0 },
	};

	(void)argc;
	return run_cases(cases, argv + 1);
}
