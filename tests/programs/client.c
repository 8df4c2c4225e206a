/*
 * A paced client that times its own requests, as the truth for `why`'s figures.
 *
 *	client [OPTION]... ADDRESS http PATH | ADDRESS redis COMMAND | ADDRESS mysql STATEMENT
 *
 *	-r RATE		requests in each second (100). It catches up when it has fallen behind
 *	-c COUNT	connections, each with one request at a time (1)
 *	-n		a new connection for each request
 *	-s TIME		read slowly: through a small buffer, with this pause after each read
 *	-w COUNT	print "ready" after so many answers (1), or at once for 0
 *	-o FILE		log a line for each request, complete only after SIGTERM
 *
 * ADDRESS is IPV4:PORT, [IPV6]:PORT or the path of a Unix socket. A line of the log has the end of
 * the request on the wall clock, and its time from the first byte written to the last byte read,
 * both in microseconds.
 *
 * An HTTP reply must have a Content-Length, a Redis reply must be one line or one string, and a
 * statement must return no rows. Any failure ends the program.
 */
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/array.h"
#include "programs/common.h"

enum {
	READ_SIZE = 64 * 1024,
	/* Below two of loopback's segments, TCP would stall on its own timers. */
	SLOW_BUFFER_SIZE = 128 * 1024,
	LOG_BUFFER_SIZE = 4 * 1024 * 1024,
	MYSQL_HEADER = 4
};

struct client;

struct protocol {
	const char *name;
	/* Returns the length of the request, as snprintf does. */
	int (*format)(char *request, size_t size, const char *text);
	/* The whole reply's length, or 0 if its first bytes do not yet tell. */
	size_t (*reply_length)(const char *reply, size_t length);
	void (*log_in)(const struct client *client, int fd);
};

struct client {
	const struct protocol *protocol;
	struct sockaddr_storage address;
	socklen_t address_length;
	char request[1024];
	size_t request_length;
	uint64_t start_ns, period_ns, read_pause_ns, connections, warm_up;
	bool reconnects;
	FILE *log;
	atomic_ullong taken, answered;
};

static void expect_reply(bool ok, const char *reply)
{
	errno = EPROTO;
	must(ok, reply);
}

static void send_all(int fd, const char *bytes, size_t length)
{
	must(send(fd, bytes, length, MSG_NOSIGNAL) == (ssize_t)length, "send");
}

static size_t receive(const struct client *client, int fd, char *buffer, size_t size)
{
	ssize_t length = recv(fd, buffer, size, 0);

	expect_reply(length != 0, "the server closed the connection");
	must(length > 0, "recv");
	if (client->read_pause_ns)
		sleep_for(client->read_pause_ns);
	return length;
}

static void read_reply(const struct client *client, int fd)
{
	char buffer[READ_SIZE + 1];
	size_t length = 0, whole = 0;

	while (!whole) {
		length += receive(client, fd, buffer + length, READ_SIZE - length);
		buffer[length] = '\0';
		whole = client->protocol->reply_length(buffer, length);
	}
	while (length < whole)
		length += receive(client, fd, buffer, READ_SIZE);
}

static int format_http(char *request, size_t size, const char *path)
{
	return snprintf(request, size, "GET %s HTTP/1.1\r\nHost: shop\r\n\r\n", path);
}

static size_t http_length(const char *reply, size_t length)
{
	static const char name[] = "\r\ncontent-length:";
	const char *end = memmem(reply, length, "\r\n\r\n", 4), *field;

	if (!end)
		return 0;
	field = strcasestr(reply, name);
	expect_reply(field && !strncmp(reply + strlen("HTTP/1.1"), " 200", 4), reply);
	return end + 4 - reply + strtoull(field + strlen(name), NULL, 10);
}

static int format_redis(char *request, size_t size, const char *command)
{
	return snprintf(request, size, "%s\r\n", command);
}

static size_t redis_length(const char *reply, size_t length)
{
	const char *end = memmem(reply, length, "\r\n", 2);
	long string;

	if (!end)
		return 0;
	expect_reply(strchr("+:$", reply[0]), reply);
	string = reply[0] == '$' ? strtol(reply + 1, NULL, 10) : -1;
	return end + 2 - reply + (string < 0 ? 0 : string + 2);
}

/* A packet has three bytes of length and a sequence number. The command 3 is COM_QUERY. */
static int format_mysql(char *request, size_t size, const char *statement)
{
	int length = (int)strlen(statement) + 1;

	return snprintf(request, size, "%c%c%c%c\3%s", length & 0xff, length >> 8, 0, 0, statement);
}

static size_t mysql_length(const char *reply, size_t length)
{
	const unsigned char *bytes = (const unsigned char *)reply;

	if (length <= MYSQL_HEADER)
		return 0;
	/* An error's text follows its mark and its number. */
	expect_reply(bytes[MYSQL_HEADER] != 0xff, reply + MYSQL_HEADER + 3);
	return MYSQL_HEADER + (bytes[0] | bytes[1] << 8 | bytes[2] << 16);
}

/* As root, without a password. The flags 0x8201 ask for the protocol of MySQL 4.1. */
static void log_in_to_mysql(const struct client *client, int fd)
{
	static const char login[MYSQL_HEADER + 38] = {
		38, 0, 0, 1, 0x01, (char)0x82, [MYSQL_HEADER + 32] = 'r', 'o', 'o', 't'
	};

	read_reply(client, fd);
	send_all(fd, login, sizeof(login));
	read_reply(client, fd);
}

static int open_connection(const struct client *client)
{
	int fd = socket(client->address.ss_family, SOCK_STREAM, 0);

	must(fd >= 0, "socket");
	if (client->read_pause_ns)
		must(!setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ SLOW_BUFFER_SIZE },
				 sizeof(int)),
		     "SO_RCVBUF");
	must(!connect(fd, (const struct sockaddr *)&client->address, client->address_length),
	     "connect");
	if (client->protocol->log_in)
		client->protocol->log_in(client, fd);
	return fd;
}

static void wait_for_turn(struct client *client)
{
	struct timespec due =
		timespec_from_ns(client->start_ns + client->taken++ * client->period_ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

static void exchange(struct client *client, int fd)
{
	uint64_t start_ns = monotonic_ns(), end_ns;

	send_all(fd, client->request, client->request_length);
	read_reply(client, fd);
	end_ns = monotonic_ns();
	if (client->log)
		fprintf(client->log, "%" PRIu64 " %" PRIu64 "\n",
			(uint64_t)(realtime_at(end_ns) / NS_PER_US),
			(uint64_t)((end_ns - start_ns) / NS_PER_US));
	if (++client->answered == client->warm_up)
		say("ready");
}

static void *use_connection(void *argument)
{
	struct client *client = argument;

	for (int fd = -1;;) {
		wait_for_turn(client);
		if (fd < 0)
			fd = open_connection(client);
		exchange(client, fd);
		if (client->reconnects) {
			close(fd);
			fd = -1;
		}
	}
	return NULL;
}

static void parse_path(struct client *client, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	errno = ENAMETOOLONG;
	must(strlen(path) < sizeof(address.sun_path), path);
	memcpy(address.sun_path, path, strlen(path) + 1);
	memcpy(&client->address, &address, sizeof(address));
	client->address_length = sizeof(address);
}

static void parse_host_and_port(struct client *client, char *host)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	char *colon = strrchr(host, ':');
	struct addrinfo *found;

	errno = EINVAL;
	must(colon, host);
	*colon = '\0';
	host += *host == '[';
	host[strcspn(host, "]")] = '\0';
	must(!getaddrinfo(host, colon + 1, &hints, &found), host);
	memcpy(&client->address, found->ai_addr, found->ai_addrlen);
	client->address_length = found->ai_addrlen;
	freeaddrinfo(found);
}

static void parse_request(struct client *client, const char *name, const char *text)
{
	static const struct protocol protocols[] = {
		{ "http", format_http, http_length, NULL },
		{ "redis", format_redis, redis_length, NULL },
		{ "mysql", format_mysql, mysql_length, log_in_to_mysql },
	};
	size_t i = 0;

	errno = EINVAL;
	while (strcmp(protocols[i].name, name))
		must(++i < ARRAY_SIZE(protocols), name);
	client->protocol = &protocols[i];
	client->request_length =
		protocols[i].format(client->request, sizeof(client->request), text);
	must(client->request_length < sizeof(client->request), "the request is too long");
}

/* The log stays in memory, as a write could wait for a disk that the scene keeps busy. */
static FILE *open_log(const char *path)
{
	static char buffer[LOG_BUFFER_SIZE];
	FILE *log = fopen(path, "w");

	must(log && !setvbuf(log, buffer, _IOFBF, sizeof(buffer)), path);
	return log;
}

static void parse_arguments(struct client *client, int argc, char **argv)
{
	double rate = 100;

	client->connections = client->warm_up = 1;
	for (int option; (option = getopt(argc, argv, "r:c:ns:w:o:")) != -1;) {
		must(option != '?', "option");
		if (option == 'r')
			rate = strtod(optarg, NULL);
		else if (option == 'c')
			client->connections = strtoull(optarg, NULL, 10);
		else if (option == 'n')
			client->reconnects = true;
		else if (option == 's')
			client->read_pause_ns = duration(optarg);
		else if (option == 'w')
			client->warm_up = strtoull(optarg, NULL, 10);
		else
			client->log = open_log(optarg);
	}
	errno = EINVAL;
	must(argc - optind == 3, "expected ADDRESS PROTOCOL REQUEST");
	must(rate > 0 && client->connections > 0, "-r and -c must be above 0");
	client->period_ns = (uint64_t)(NS_PER_S / rate);
	if (argv[optind][0] == '/')
		parse_path(client, argv[optind]);
	else
		parse_host_and_port(client, argv[optind]);
	parse_request(client, argv[optind + 1], argv[optind + 2]);
}

int main(int argc, char **argv)
{
	static struct client client;
	pthread_t thread;
	sigset_t term;

	parse_arguments(&client, argc, argv);
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	client.start_ns = monotonic_ns();
	for (uint64_t i = 0; i < client.connections; i++)
		must(!pthread_create(&thread, NULL, use_connection, &client), "pthread_create");
	if (!client.warm_up)
		say("ready");
	while (sigwaitinfo(&term, NULL) < 0)
		;
	if (client.log) {
		/* The lock keeps the other threads from adding half a line. */
		flockfile(client.log);
		must(!fflush(client.log), "the log");
	}
	_exit(0);
}
