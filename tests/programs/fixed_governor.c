/*
 * fixed_governor RUN_DIR SPIN_NS|flip COMMAND...: a governor with no policy, for the group "fixed".
 * It gives both roles one budget, or with "flip" another each millisecond. When the command ends it
 * prints "WON LOST PARKED JOINED PROGRESS" and exits with the command's status.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "governor/decision_page.h"
#include "governor/listener.h"

static void publish(struct decision_writer *decisions, const char *budget, unsigned int tick)
{
	static const uint32_t flips[] = { 40000, 0, 1000, 5000, 1 };
	struct machine_status status = { .state = STATE_BOTH };

	for (enum role role = 0; role < ROLES; role++)
		status.roles[role].spin_ns = strcmp(budget, "flip")
						     ? (uint32_t)strtoul(budget, NULL, 10)
						     : flips[(tick >> role) % ARRAY_SIZE(flips)];
	decision_page_publish(decisions, &status, monotonic_ns() + LEASE_NS);
}

int main(int argc, char **argv)
{
	struct selection children = { 0 };
	struct listener_opts opts = { .name = "fixed", .clients = clients_new() };
	struct period total = { 0 };
	struct selector *selector;
	struct decision_writer decisions = { 0 };
	struct error err = { .text = "usage: fixed_governor RUN_DIR SPIN_NS|flip COMMAND..." };
	struct listener *listener;
	int status = 0;
	pid_t child;

	if (argc < 4 || selector_new(&children, &selector, &err) ||
	    decision_page_open(&decisions, &err))
		goto failed;
	opts.run_dir = argv[1];
	children.pids = (struct id_list){ .ids = { (uint32_t)getpid() }, .count = 1 };
	opts.membership = (struct membership){ &children, selector };
	opts.decision_fd = decisions.fd;
	publish(&decisions, argv[2], 0);
	if (listener_open(&opts, &listener, &err))
		goto failed;
	setenv(RUN_DIR_VARIABLE, argv[1], 1);
	setenv(GROUP_VARIABLE, opts.name, 1);
	child = fork();
	if (!child)
		_exit(execvp(argv[3], argv + 3));
	if (child < 0 || listener_start(listener, &err))
		goto failed;
	for (unsigned int tick = 0; !waitpid(child, &status, WNOHANG); tick++) {
		publish(&decisions, argv[2], tick);
		clients_drain(opts.clients, monotonic_ns(), FASTPATH_BUCKET_NS, &total);
		usleep(strcmp(argv[2], "flip") ? 10000 : 1000);
	}
	listener_close(listener);
	clients_drain(opts.clients, monotonic_ns(), FASTPATH_BUCKET_NS, &total);
	printf("%lu %lu %lu %lu %lu\n",
	       gaps_total(total.roles[0].won) + gaps_total(total.roles[1].won),
	       total.roles[0].lost + total.roles[1].lost,
	       gaps_total(total.roles[0].parked) + gaps_total(total.roles[1].parked),
	       clients_totals(opts.clients).joined, clients_totals(opts.clients).progress);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
failed:
	fprintf(stderr, "fixed_governor: %s\n", err.text);
	return 1;
}
