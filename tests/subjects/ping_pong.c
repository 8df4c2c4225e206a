/*
 * Two threads that take turns, through each kind of wait that the shim wraps. It needs only the C
 * library, so that tests can build it with musl and with sanitizers. Prints "ran".
 */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#define TURNS 1000

static sem_t asked;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;
static int answers;
static int payload; /* ordered by the waits alone */

static void *answer(void *unused)
{
	for (int i = 0; i < TURNS; i++) {
		sem_wait(&asked);
		payload++;
		pthread_mutex_lock(&mutex);
		answers++;
		pthread_cond_signal(&answered);
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	sem_init(&asked, 0, 0);
	pthread_create(&thread, NULL, answer, NULL);
	for (int i = 0; i < TURNS; i++) {
		if (!(i % 20))
			poll(&(struct pollfd){ .fd = -1 }, 1, 1);
		payload++;
		sem_post(&asked);
		pthread_mutex_lock(&mutex);
		while (answers == i)
			pthread_cond_wait(&answered, &mutex);
		pthread_mutex_unlock(&mutex);
	}
	pthread_join(thread, NULL);
	puts("ran");
	return payload != 2 * TURNS;
}
