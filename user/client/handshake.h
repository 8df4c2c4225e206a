/* The exchange on a governor's socket. Private. Failures are negative errnos. */
#pragma once

#include "client/internal.h"
#include "client/pages.h"

/*
 * Returns a socket. With a `guessed` name even root joins only as a member. -EAGAIN: the governor's
 * backlog stayed full for `timeout_ms`, or until a signal came.
 */
INTERNAL int wakelat_handshake_connect(const char *dir, const char *name, bool guessed,
				       int timeout_ms);

/* Gives the two pages' descriptors, which the caller closes. -EAGAIN: no answer yet. */
INTERNAL int wakelat_handshake_receive(int socket_fd, int fds[2]);

/* Whether this is a page that can be mapped without the risk of a SIGBUS. */
INTERNAL bool wakelat_handshake_page_ok(int fd, uint32_t magic, size_t size);
