/*
 * ask_then_signal SOCKET PID SIGNAL_NUMBER: makes HTTP requests, and sends the signal just after
 * the last answer, while the server spins. It then holds the connection until it is killed, so that
 * nothing but the signal can end the server's wait.
 */
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "waits.h"

#define REQUESTS 200
#define REQUEST "GET / HTTP/1.1\r\nHost: test\r\n\r\n"

int main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	char answer[4096];

	limit_lifetime();
	EXPECT(argc == 4);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
	EXPECT(!connect(fd, (struct sockaddr *)&address, sizeof(address)));
	for (int i = 0; i < REQUESTS; i++) {
		EXPECT(write(fd, REQUEST, strlen(REQUEST)) > 0 &&
		       read(fd, answer, sizeof(answer)) > 0);
		usleep(200);
	}
	EXPECT(!kill((pid_t)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10)));
	return pause();
}
