/* The exchange on a governor's socket. Private. Each function returns a negative errno on failure.
 */
#pragma once

#include "client/link.h"

/* Returns a socket that does not block. With a `guessed` name even root joins only as a member. */
INTERNAL int wakelat_handshake_connect(const char *dir, const char *name, bool guessed);

/* Gives the two pages' descriptors, which the caller closes. -EAGAIN: no answer yet. */
INTERNAL int wakelat_handshake_receive(int socket_fd, int fds[2]);

/* Whether this is a page that can be mapped without the risk of a SIGBUS. */
INTERNAL bool wakelat_handshake_page_ok(int fd, uint32_t magic, size_t size);
