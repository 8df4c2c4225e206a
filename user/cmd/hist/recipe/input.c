#include "cmd/hist/recipe/input.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/command.h"

enum {
	RECIPE_MAX_BYTES = 1 << 20,
	/* A pipe that ends within this time of its last byte is taken as a file is. */
	PAUSE_MS = 100,
};

void hist_input_locate(const struct hist_input *input, unsigned int line, struct error *err)
{
	if (line)
		error_prefix(err, "%s, line %u: ", input->name, line);
}

void hist_input_complain(struct hist_input *input, struct error *err)
{
	note("%s", err->text);
	fputs(err->detail, stderr);
	*err = (struct error){ .status = EXIT_FAILED };
	input->faulty = true;
}

static void stop_reading(struct hist_input *input)
{
	close_if_open(input->ready_fd);
	close_if_open(input->fd);
	input->fd = input->ready_fd = -1;
}

/* Returns the number of bytes read, or a negative errno. */
static int read_some(struct hist_input *input, bool forgiving, struct error *err)
{
	char bytes[4096];
	ssize_t count = read(input->fd, bytes, sizeof(bytes));
	struct span rest = { bytes, bytes + MAX(count, 0) };

	if (count < 0)
		return error_input(err, "cannot read %s: %m", input->name);
	do {
		int result = count ? recipe_feed(&input->recipe, &rest, err)
				   : recipe_finish(&input->recipe, err);

		if (result)
			hist_input_locate(input, input->recipe.line_number, err);
		if (result && !forgiving)
			return result;
		if (result)
			hist_input_complain(input, err);
	} while (!span_empty(rest));
	if (!count)
		stop_reading(input);
	return count;
}

static bool is_readable(const struct hist_input *input, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, timeout_ms);
}

int hist_input_read_more(struct hist_input *input, struct error *err)
{
	int result = is_readable(input, 0) ? read_some(input, true, err) : 0;

	return MIN(result, 0);
}

static bool has_trigger(const struct recipe_commands *commands)
{
	foreach (command, &commands->list)
		if (command->kind == RECIPE_TRIGGER && *command->text)
			return true;
	return false;
}

static bool writer_pauses(const struct hist_input *input)
{
	return has_trigger(&input->commands) && !is_readable(input, PAUSE_MS);
}

static void quit(int number)
{
	(void)number;
	_exit(EXIT_SUCCESS);
}

/* A traced command must not read the recipe, so it gets /dev/null in its place. */
static int take_standard_input(void)
{
	int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (fd >= 0 && !freopen("/dev/null", "r", stdin)) {
		close(fd);
		return -1;
	}
	if (isatty(fd))
		note("reading a recipe from the terminal; Ctrl-D ends it");
	/* Until the session takes these over, there is nothing to report. */
	signal(SIGINT, quit);
	signal(SIGTERM, quit);
	return fd;
}

/* Our parent may hold the stream open too, and then closing it would not end a watch on it. */
static int watch_stream(struct hist_input *input, struct error *err)
{
	input->ready_fd = epoll_create1(EPOLL_CLOEXEC);
	if (input->ready_fd < 0 || epoll_ctl(input->ready_fd, EPOLL_CTL_ADD, input->fd,
					     &(struct epoll_event){ .events = EPOLLIN }))
		return error_system(err, -errno, "watch standard input");
	return 0;
}

int hist_input_open(struct hist_input *input, const char *path, struct error *err)
{
	bool is_stream = !strcmp(path, "-");
	size_t total = 0;

	input->name = is_stream ? "standard input" : path;
	input->recipe.commands = &input->commands;
	input->fd = is_stream ? take_standard_input() : open(path, O_RDONLY | O_CLOEXEC);
	if (input->fd < 0)
		return error_input(err, "cannot read %s: %m", input->name);
	while (input->fd >= 0) {
		int count;

		if (is_stream && writer_pauses(input))
			return watch_stream(input, err);
		count = read_some(input, false, err);
		if (count < 0)
			return count;
		total += count;
		if (total > RECIPE_MAX_BYTES)
			return error_input(err, "%s is longer than a recipe may be, 1 MiB",
					   input->name);
	}
	if (!has_trigger(&input->commands))
		return error_input(
			err,
			"%s has no trigger; expected lines such as echo 'hist:keys=pid' >> "
			"events/sched/sched_waking/trigger",
			input->name);
	return 0;
}

void hist_input_close(struct hist_input *input)
{
	stop_reading(input);
	recipe_commands_truncate(&input->commands, 0);
}
