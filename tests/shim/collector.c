/*
 * collector COUNT: collects garbage that many times with libgc, which suspends threads by signal,
 * while two threads pass a turn through many condition variables. A hang is the failure.
 */
#define GC_THREADS
#include <gc.h>
#include <stdlib.h>
#include <unistd.h>

#define VARIABLES 2048

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t variables[VARIABLES];
static unsigned long turn;

static void *play(void *first_turn)
{
	for (unsigned long mine = *(int *)first_turn;; mine += 2) {
		pthread_mutex_lock(&mutex);
		while (turn < mine)
			pthread_cond_wait(&variables[mine % VARIABLES], &mutex);
		pthread_mutex_unlock(&mutex);
		for (int i = 0; i < 50; i++)
			if (!GC_MALLOC(16))
				abort();
		pthread_mutex_lock(&mutex);
		turn++;
		pthread_mutex_unlock(&mutex);
		pthread_cond_signal(&variables[(mine + 1) % VARIABLES]);
	}
}

int main(int argc, char **argv)
{
	static int first_turns[] = { 0, 1 };
	pthread_t thread;

	GC_INIT();
	for (int i = 0; i < 2; i++)
		pthread_create(&thread, NULL, play, &first_turns[i]);
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
		GC_gcollect();
		usleep(100);
	}
	_exit(0);
}
