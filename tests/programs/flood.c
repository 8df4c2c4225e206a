/*
 * flood RUN_DIR NAME: connects to a governor and hangs up, as fast as it can, until it is killed.
 * Prints "flooding" once that would have filled the backlog several times.
 */
#include <errno.h>

#include "client/handshake.h"
#include "waits.h"

int main(int argc, char **argv)
{
	limit_lifetime();
	EXPECT(argc == 3);
	for (unsigned long tries = 1;; tries++) {
		int socket = wakelat_handshake_connect(argv[1], argv[2], false, 0);

		EXPECT(socket >= 0 ? !close(socket) : socket == -EAGAIN);
		if (tries == 5000)
			dprintf(STDOUT_FILENO, "flooding\n");
	}
}
