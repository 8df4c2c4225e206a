#include "cmd/serve/address.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

static bool parse_host(char *host, uint16_t port, union address *address)
{
	size_t length = strlen(host);

	if (host[0] == '[' && host[length - 1] == ']') {
		host[length - 1] = '\0';
		address->v6 =
			(struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	if (!length) {
		address->v6 =
			(struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		return true;
	}
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	return inet_pton(AF_INET, strcmp(host, "localhost") ? host : "127.0.0.1",
			 &address->v4.sin_addr) == 1;
}

int address_parse(const char *text, union address *address, struct error *err)
{
	const char *colon = strrchr(text, ':');
	char host[sizeof(struct address_text)] = "";
	uint64_t port;

	if (colon && (size_t)(colon - text) < sizeof(host) &&
	    !parse_number(colon + 1, 0, UINT16_MAX, &port, err) &&
	    parse_host(memcpy(host, text, colon - text), port, address))
		return 0;
	return error_input(err,
			   "'%s' is not an IP address and a port; write 127.0.0.1:9477, "
			   "[::1]:9477, or :9477 for all addresses",
			   text);
}

struct address_text address_format(const union address *address)
{
	bool v6 = address->any.sa_family == AF_INET6;
	char host[INET6_ADDRSTRLEN];
	struct address_text out;

	inet_ntop(address->any.sa_family,
		  v6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr, host,
		  sizeof(host));
	snprintf(out.text, sizeof(out.text), v6 ? "[%s]:%u" : "%s:%u", host,
		 ntohs(v6 ? address->v6.sin6_port : address->v4.sin_port));
	return out;
}

/* [::] is every address of both families, or of IPv4 on a kernel that has no other. */
static int open_socket(union address *address)
{
	const int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
	int fd = socket(address->any.sa_family, type, 0);

	if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr))
		return fd;
	if (fd >= 0)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (fd >= 0 || errno != EAFNOSUPPORT)
		return fd;
	address->v4 =
		(struct sockaddr_in){ .sin_family = AF_INET, .sin_port = address->v6.sin6_port };
	return socket(AF_INET, type, 0);
}

int address_listen(union address *address, struct error *err)
{
	int fd = open_socket(address);
	socklen_t size = sizeof(*address);
	int code;

	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, &address->any, size) && !listen(fd, SOMAXCONN) &&
	    !getsockname(fd, &address->any, &size))
		return fd;
	code = -errno;
	close_if_open(fd);
	if (code == -EADDRINUSE || code == -EADDRNOTAVAIL || code == -EAFNOSUPPORT)
		return error_fail(err, code, "cannot listen on %s: %s; choose another --listen",
				  address_format(address).text, strerror(-code));
	return error_system(err, code, "listen on %s", address_format(address).text);
}
