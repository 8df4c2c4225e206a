/*
 * bound_apart deep|namespace|libc|handle LIBRARY: two threads take turns on a condition variable.
 * After a while they signal through code that the shim does not see: LIBRARY, loaded with
 * RTLD_DEEPBIND or into a namespace of its own, or the C library by its own handle or by LIBRARY's.
 */
#include <dlfcn.h>
#include <stdatomic.h>

#include "waits.h"

#define TURNS 4000

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int (*_Atomic signal_change)(pthread_cond_t *) = pthread_cond_signal;
static _Atomic int turn;

static void take_turns(int first, int end)
{
	pthread_mutex_lock(&mutex);
	for (int mine = first; mine < end; mine += 2) {
		while (turn != mine)
			pthread_cond_wait(&changed, &mutex);
		turn++;
		signal_change(&changed);
	}
	pthread_mutex_unlock(&mutex);
}

static void *answer(void *unused)
{
	take_turns(1, 2 * TURNS);
	return unused;
}

static void *find_signal(const char *way, const char *library)
{
	bool is_libcs = !strcmp(way, "libc") || !strcmp(way, "handle");
	void *handle = !strcmp(way, "deep") ? dlopen(library, RTLD_NOW | RTLD_DEEPBIND)
		       : is_libcs	    ? dlopen(*way == 'l' ? "libc.so.6" : library, RTLD_NOW)
					    : dlmopen(LM_ID_NEWLM, library, RTLD_NOW);

	EXPECT(handle);
	return dlsym(handle, is_libcs ? "pthread_cond_signal" : "signal_for_caller");
}

int main(int argc, char **argv)
{
	pthread_t other;

	EXPECT(argc == 3);
	limit_lifetime();
	await_shim();
	other = start_thread(answer, NULL);
	take_turns(0, TURNS);
	signal_change = find_signal(argv[1], argv[2]);
	take_turns(TURNS, 2 * TURNS);
	join_thread(other);
	return 0;
}
