/*
 * planted_gain OUTPUT GAIN: two threads hand a turn back and forth until they are killed, so that
 * spinning always raises their handoffs. Their work goes by the clock: 10,000 pieces a second while
 * they park, and GAIN times that while they may spin. Each piece goes to OUTPUT:
 *
 *   udp, pipe, file   a socket on loopback, standard output, or /dev/null
 *   reported          wakelat_progress(); it also sends on a socket, at a steady rate
 *   inside            a pipe, a socket pair and an eventfd, which it reads itself
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <wakelat.h>

#include "waits.h"

#define PIECE_NS 100000.0

static struct wakelat_event turns[2];
static int udp, null, event, pipe_ends[2], socket_ends[2];

static void open_outputs(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);

	/* It sends to itself and never reads, so the datagrams are soon dropped. */
	udp = socket(AF_INET, SOCK_DGRAM, 0);
	EXPECT(!bind(udp, (void *)&address, size) && !getsockname(udp, (void *)&address, &size));
	EXPECT(!connect(udp, (void *)&address, size));
	null = open("/dev/null", O_WRONLY);
	event = eventfd(0, 0);
	EXPECT(!pipe(pipe_ends) && !socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends));
}

static void pass_through(int to, int from)
{
	uint64_t word = 1;

	EXPECT(write(to, &word, sizeof(word)) > 0 && read(from, &word, sizeof(word)) > 0);
}

static void put_piece(const char *output)
{
	if (!strcmp(output, "udp")) {
		EXPECT(send(udp, "x", 1, 0) == 1);
	} else if (!strcmp(output, "reported")) {
		wakelat_progress(1);
	} else if (!strcmp(output, "inside")) {
		pass_through(pipe_ends[1], pipe_ends[0]);
		pass_through(socket_ends[1], socket_ends[0]);
		pass_through(event, event);
	} else {
		EXPECT(write(strcmp(output, "pipe") ? null : STDOUT_FILENO, "x", 1) == 1);
	}
}

/* `due` keeps the fraction of a piece that is left over. */
static void put_pieces(const char *output, double *due, double pieces)
{
	int whole = (int)(*due + pieces);

	*due += pieces - whole;
	while (whole--)
		put_piece(output);
}

static void await_turn(enum wakelat_role role, uint32_t turn)
{
	while (wakelat_read(&turns[role]) == turn)
		wakelat_wait(&turns[role], turn, role, WAKELAT_FOREVER);
}

static void *answer(void *unused)
{
	pin_to_nth(1);
	for (uint32_t turn = 0;; turn++) {
		await_turn(WAKELAT_WORKER, turn);
		wakelat_wake(&turns[WAKELAT_DISPATCHER], 1);
	}
	return unused;
}

int main(int argc, char **argv)
{
	uint64_t last_ns = monotonic_ns();
	double due = 0, steady = 0, gain;

	EXPECT(argc == 3);
	gain = strtod(argv[2], NULL);
	limit_lifetime();
	open_outputs();
	wakelat_join(NULL);
	pin_to_nth(0);
	start_thread(answer, NULL);
	for (uint32_t turn = 0;; turn++) {
		uint64_t now_ns = monotonic_ns();
		double pieces = (double)(now_ns - last_ns) / PIECE_NS;
		bool spins = wakelat_spin_ns(WAKELAT_DISPATCHER) || wakelat_spin_ns(WAKELAT_WORKER);

		last_ns = now_ns;
		put_pieces(argv[1], &due, spins ? gain * pieces : pieces);
		if (!strcmp(argv[1], "reported"))
			put_pieces("udp", &steady, pieces);
		wakelat_wake(&turns[WAKELAT_WORKER], 1);
		await_turn(WAKELAT_DISPATCHER, turn);
	}
}
