#include "cli/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "cli/announce.h"
#include "cli/live_line.h"
#include "cli/output.h"
#include "cli/signals.h"

/* What an epoll event is about. A selected process adds its index to SOURCE_PROCESS. */
enum source {
	SOURCE_SIGNAL,
	SOURCE_TIMER,
	SOURCE_CHILD,
	SOURCE_OUTPUT,
	SOURCE_CALLER,
	SOURCE_SELECTOR,
	SOURCE_PROCESS
};

struct session {
	const struct session_opts *opts;
	struct selector *selector;
	struct child *child;
	struct output *output;
	sigset_t former_mask;
	int signals;
	int timer;
	int epoll;
	int pidfds[SELECT_MAX_IDS];
	unsigned int live_processes;
	uint64_t timer_ns;   /* what the timer is set to */
	uint64_t tending_ns; /* the selector's deadline */
	uint64_t start_ns;
	uint64_t live_ns; /* when the live line is next due */
	struct live_figures figures;
	uint64_t report_ns;
	uint64_t end_ns;
	uint64_t reports;
	bool holds_command;
	bool stopped;
	bool signalled;
	int status;
};

static int add_source(struct session *session, int fd, uint32_t events, uint32_t source,
		      struct error *err)
{
	struct epoll_event event = { .events = events, .data.u32 = source };

	if (fd < 0 || epoll_ctl(session->epoll, EPOLL_CTL_ADD, fd, &event))
		return error_system(err, -errno, "set up the wait for events");
	return 0;
}

static int open_sources(struct session *session, struct error *err)
{
	const struct selection *whom = &session->opts->selection;
	const struct id_list *pids = whom->ancestors.count ? &whom->ancestors : &whom->pids;
	sigset_t stops = stop_signals();

	sigprocmask(SIG_BLOCK, &stops, &session->former_mask);

	session->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (session->epoll < 0)
		return error_system(err, -errno, "set up the wait for events");
	session->signals = signalfd(-1, &stops, SFD_CLOEXEC);
	if (add_source(session, session->signals, EPOLLIN, SOURCE_SIGNAL, err))
		return -EIO;
	session->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (add_source(session, session->timer, EPOLLIN, SOURCE_TIMER, err))
		return -EIO;
	for (unsigned int i = 0; i < pids->count; i++, session->live_processes++) {
		session->pidfds[i] = pidfd_open((pid_t)pids->ids[i], 0);
		if (add_source(session, session->pidfds[i], EPOLLIN | EPOLLONESHOT,
			       SOURCE_PROCESS + i, err))
			return -EIO;
	}
	return 0;
}

int session_new(const struct session_opts *opts, struct session **out, struct error *err)
{
	struct session *session = malloc(sizeof(*session));
	int result;

	if (!session)
		return error_no_memory(err);
	*session = (struct session){
		.opts = opts, .live_ns = NO_DEADLINE, .signals = -1, .timer = -1, .epoll = -1
	};
	memset(session->pidfds, -1, sizeof(session->pidfds));
	result = selector_new(&opts->selection, &session->selector, err);
	if (!result && opts->command)
		result = child_new(opts->command, opts->user, &session->child, err);
	if (!result)
		result = open_sources(session, err);
	if (!result)
		result = (opts->has_private_output ? output_new_private : output_new)(
			opts->output, "-o", &session->output, err);
	if (result) {
		session_free(session);
		return result;
	}
	/* To hear that a pipe's reader has gone. A file cannot be polled, and needs no watching. */
	epoll_ctl(session->epoll, EPOLL_CTL_ADD, output_fd(session->output),
		  &(struct epoll_event){ .data.u32 = SOURCE_OUTPUT });
	*out = session;
	return 0;
}

static bool stopped_from_terminal(const struct session *session)
{
	struct signalfd_siginfo signal;

	return session->signalled && read(session->signals, &signal, sizeof(signal)) > 0 &&
	       signal.ssi_code == SI_KERNEL;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	live_line_erase();
	output_free(session->output);
	/* Ctrl-C went to the command too, and a second signal would cut its clean-up short. */
	if (session->child && stopped_from_terminal(session))
		child_linger(session->child);
	for (size_t i = 0; i < ARRAY_SIZE(session->pidfds); i++)
		close_if_open(session->pidfds[i]);
	close_if_open(session->timer);
	close_if_open(session->signals);
	close_if_open(session->epoll);
	child_free(session->child);
	selector_free(session->selector);
	free(session);
}

const struct session_opts *session_options(const struct session *session)
{
	return session->opts;
}

struct selector *session_selector(const struct session *session)
{
	return session->selector;
}

struct child *session_child(const struct session *session)
{
	return session->child;
}

FILE *session_output(const struct session *session)
{
	return output_stream(session->output);
}

bool session_on_terminal(const struct session *session)
{
	return isatty(output_fd(session->output));
}

bool session_in_colour(const struct session *session)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return session_on_terminal(session) && !(no_colour && *no_colour) && terminal &&
	       strcmp(terminal, "dumb");
}

int session_fork(struct session *session, struct error *err)
{
	int result;

	if (!session->child || child_pid(session->child))
		return 0;
	result = child_fork(session->child, &session->former_mask, err);
	return result ? result
		      : add_source(session, child_pidfd(session->child), EPOLLIN | EPOLLONESHOT,
				   SOURCE_CHILD, err);
}

/* A command of the user's may write to the terminal at any moment. */
static bool wants_live_line(const struct session_opts *opts)
{
	return !opts->interval_ns && !opts->prints_no_reports && !opts->command &&
	       live_line_possible();
}

void session_show_figures(struct session *session, struct live_figures figures)
{
	session->figures = figures;
}

static int update_live_line(struct session *session, uint64_t now_ns, struct error *err)
{
	uint64_t elapsed_s = (now_ns - session->start_ns) / NS_PER_S;
	char figures[128] = "", left[64] = "", text[256];
	int result = 0;

	session->live_ns = NO_DEADLINE;
	if (live_line_retired())
		return 0;
	session->live_ns = session->start_ns + (elapsed_s + 1) * NS_PER_S;
	if (session->figures.write)
		result = session->figures.write(figures, sizeof(figures), session->figures.context,
						err);
	if (session->opts->duration_ns)
		snprintf(left, sizeof(left), ", %" PRIu64 "s left",
			 howmany(session->opts->duration_ns, NS_PER_S) - elapsed_s);
	snprintf(text, sizeof(text), "%" PRIu64 "s so far%s%s%s", elapsed_s, left,
		 *figures ? ": " : "", figures);
	live_line_show(text);
	return result;
}

int session_start(struct session *session, const char *what, struct error *err)
{
	const struct session_opts *opts = session->opts;
	int result = session_fork(session, err);
	uint64_t now_ns;

	if (!result && session->child)
		result = selector_adopt(session->selector, child_pidfd(session->child), err);
	if (!result)
		result = selector_start(session->selector, err);
	if (!result && selector_fd(session->selector) >= 0)
		result = add_source(session, selector_fd(session->selector), EPOLLIN,
				    SOURCE_SELECTOR, err);
	if (result)
		return result;
	announce(what, opts, session->selector);
	announce_gaps(opts, session->selector);
	now_ns = session->start_ns = monotonic_ns();
	session->live_ns = wants_live_line(opts) ? now_ns + NS_PER_S : NO_DEADLINE;
	session->report_ns = opts->interval_ns ? now_ns + opts->interval_ns : NO_DEADLINE;
	if (opts->first_interval_ns)
		session->report_ns = now_ns + opts->first_interval_ns;
	session->end_ns = opts->duration_ns ? now_ns + opts->duration_ns : NO_DEADLINE;
	if (session->child && !session->holds_command)
		result = child_exec(session->child, err);
	return result ? result : output_begin(session->output, err);
}

void session_hold_command(struct session *session)
{
	session->holds_command = true;
}

int session_release_command(struct session *session, struct error *err)
{
	bool was_held = session->holds_command;

	session->holds_command = false;
	return was_held && session->child ? child_exec(session->child, err) : 0;
}

int session_watch(struct session *session, int fd, struct error *err)
{
	return add_source(session, fd, EPOLLIN, SOURCE_CALLER, err);
}

/*
 * With --children, the run lasts while any descendant does. Returns whether it found one to watch.
 */
static bool watch_a_descendant(struct session *session)
{
	struct error ignored;

	close_if_open(session->pidfds[0]);
	session->pidfds[0] = selector_open_descendant(session->selector);
	session->live_processes = !add_source(session, session->pidfds[0], EPOLLIN | EPOLLONESHOT,
					      SOURCE_PROCESS, &ignored);
	return session->live_processes;
}

/* Returns whether one of the caller's descriptors is ready. */
static bool handle(struct session *session, uint32_t source)
{
	switch (source) {
	case SOURCE_CALLER:
		return true;
	case SOURCE_TIMER:
	case SOURCE_SELECTOR:
		return false;
	case SOURCE_SIGNAL:
		session->signalled = true;
		break;
	case SOURCE_CHILD:
		session->status = child_reap(session->child);
		break;
	case SOURCE_OUTPUT:
		break;
	default:
		if (--session->live_processes || watch_a_descendant(session))
			return false;
		note("%s ended", session->opts->selection.pids.count != 1 ? "the processes have"
									  : "the process has");
	}
	session->stopped = true;
	return false;
}

/* Sleeps until `wake_ns` or an event. Returns whether a caller's descriptor is ready, or -errno. */
static int sleep_until(struct session *session, uint64_t wake_ns)
{
	struct epoll_event events[16];
	bool ready = false;
	int count;

	/*
	 * An absolute timer neither drifts nor has slack. Setting it also clears its last expiry.
	 */
	if (wake_ns != session->timer_ns) {
		struct itimerspec when = { .it_value = timespec_from_ns(
						   wake_ns == NO_DEADLINE ? 0 : wake_ns) };

		if (timerfd_settime(session->timer, TFD_TIMER_ABSTIME, &when, NULL))
			return -errno;
		session->timer_ns = wake_ns;
	}
	count = epoll_wait(session->epoll, events, ARRAY_SIZE(events), -1);
	if (count < 0 && errno != EINTR)
		return -errno;
	for (int i = 0; i < count; i++)
		ready |= handle(session, events[i].data.u32);
	return ready;
}

int session_wait(struct session *session, uint64_t deadline_ns, struct error *err)
{
	const struct session_opts *opts = session->opts;

	while (!session->stopped) {
		uint64_t wake_ns = MIN(deadline_ns, MIN(session->report_ns, session->end_ns));
		uint64_t upkeep_ns = MIN(session->tending_ns, session->live_ns);
		int ready = sleep_until(session, MAX(MIN(wake_ns, upkeep_ns), 1));
		uint64_t now_ns = monotonic_ns();

		session->tending_ns = selector_tend(session->selector, now_ns);
		if (ready < 0)
			return error_system(err, ready, "wait for events");
		if (session->stopped || now_ns >= session->end_ns)
			break;
		if (now_ns >= session->live_ns && update_live_line(session, now_ns, err))
			return -EIO;
		if (now_ns >= session->report_ns) {
			if (++session->reports == opts->count)
				break;
			/* Report times that were missed are skipped; no count is lost by that. */
			session->report_ns +=
				((now_ns - session->report_ns) / opts->interval_ns + 1) *
				opts->interval_ns;
			return SESSION_REPORT;
		}
		if (ready)
			return SESSION_READY;
		if (now_ns >= deadline_ns)
			return SESSION_TIMEOUT;
	}
	live_line_erase();
	session->stopped = true;
	return SESSION_END;
}

int session_flush(struct session *session, struct error *err)
{
	int result = output_flush(session->output, err);

	if (result != -EPIPE)
		return result;
	session->stopped = true;
	return 0;
}

int session_finish(struct session *session)
{
	announce_losses(session->opts, session->selector);
	return session->signalled ? EXIT_SUCCESS : session->status;
}
