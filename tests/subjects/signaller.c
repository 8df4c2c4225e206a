/* A library that signals a condition variable for its caller. */
#include <pthread.h>

int signal_for_caller(pthread_cond_t *cond);

int signal_for_caller(pthread_cond_t *cond)
{
	return pthread_cond_signal(cond);
}
