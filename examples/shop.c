/*
 * A small service with a fault, and its client: something for `wakelat why` to explain. Twice a
 * second, the thread "reindex" holds the lock that each request needs for 100 ms.
 *
 *	sudo wakelat why -- ./shop [SECONDS]
 */
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t catalogue = PTHREAD_MUTEX_INITIALIZER;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void work(double seconds)
{
	for (double end = now() + seconds; now() < end;)
		continue;
}

static void *reindex(void *unused)
{
	prctl(PR_SET_NAME, "reindex");
	for (;;) {
		usleep(400000);
		pthread_mutex_lock(&catalogue);
		work(0.1);
		pthread_mutex_unlock(&catalogue);
	}
	return unused;
}

static void serve(int connection)
{
	char request;

	while (read(connection, &request, 1) > 0) {
		pthread_mutex_lock(&catalogue);
		work(0.0001);
		pthread_mutex_unlock(&catalogue);
		if (write(connection, &request, 1) < 0)
			return;
	}
}

static int go_shopping(const struct sockaddr_in *shop, double seconds)
{
	int connection = socket(AF_INET, SOCK_STREAM, 0);
	char request = 0;

	prctl(PR_SET_NAME, "shopper");
	if (connect(connection, (const struct sockaddr *)shop, sizeof(*shop)))
		return 1;
	for (double end = now() + seconds; now() < end; usleep(10000))
		if (write(connection, &request, 1) < 0 || read(connection, &request, 1) <= 0)
			return 1;
	return 0;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	pthread_t thread;
	pid_t client;

	if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&address, &size) || (client = fork()) < 0) {
		perror("shop");
		return 1;
	}
	if (!client)
		return go_shopping(&address, argc > 1 ? strtod(argv[1], NULL) : 2);
	pthread_create(&thread, NULL, reindex, NULL);
	serve(accept(listener, NULL, NULL));
	return 0;
}
