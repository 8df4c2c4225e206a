/* The address to listen on. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct address_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/* Reads "127.0.0.1:9477", "[::1]:9477", "localhost:9477", or ":9477" for every address. */
int address_parse(const char *text, union address *address, struct error *err);
struct address_text address_format(const union address *address);

/* Returns a listening socket. A port of 0 becomes the one that the kernel chose. */
int address_listen(union address *address, struct error *err);
