#include "history/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash_map.h"
#include "base/lines.h"
#include "base/text.h"
#include "history/files.h"

#define MAX_LINE_SIZE ((size_t)16 << 20)
/* How far a line's span may start before its file, as lines are written afterwards. */
#define MAX_LAG_NS (3600 * NS_PER_S)
#define CLOCK_SLACK_NS (60 * NS_PER_S)

struct seen_line {
	uint64_t hash;
	bool was_visited;
};

struct history_pass {
	struct time_span span;
	const struct history_visitor *visitor;
	bool may_have_copies;
	struct hash_map seen; /* only then */
	char problem[256];    /* of the present file, or "" */
};

static int read_span(struct past_line *line, struct error *err)
{
	const struct json_line *json = &line->json;
	uint64_t start_ns = field_number(json->start_ns), end_ns = field_number(json->end_ns);
	uint64_t length_ns = json->type == LINE_WAIT	  ? json->wait.wait_ns
			     : json->type == LINE_REQUEST ? json->request.latency_ns
							  : end_ns - MIN(start_ns, end_ns);

	if (line_read_time(json->time, &end_ns, err))
		return -EINVAL;
	line->span = span_ending_at(end_ns, length_ns);
	return 0;
}

/* Every line has its time, so one that comes again is from a copy of a file. */
static int visit_once(struct history_pass *pass, const struct past_line *line, struct error *err)
{
	if (pass->may_have_copies) {
		uint64_t hash = hash_bytes(line->json.text.at, line->json.text.length);
		struct seen_line *seen = hash_map_find_or_add(&pass->seen, &hash);

		if (!seen)
			return error_no_memory(err);
		if (seen->was_visited)
			return 0;
		seen->was_visited = true;
	}
	return pass->visitor->on_line(line, pass->visitor->context);
}

/* Of a file's bad lines, one of a newer version is told, or else the first. */
static void note_bad_line(struct history_pass *pass, uint64_t number, int code, const char *fault)
{
	if (code == -EPROTONOSUPPORT)
		snprintf(pass->problem, sizeof(pass->problem),
			 "a newer wakelat wrote it; read it with that one");
	else if (!*pass->problem)
		snprintf(pass->problem, sizeof(pass->problem),
			 "line %" PRIu64 " is damaged: %.*s; what is whole in the file was read",
			 number, (int)strcspn(fault, ";"), fault);
}

static int take_line(struct history_pass *pass, const struct line *text, struct error *err)
{
	struct past_line line;
	struct error fault;
	int result = line_parse((struct field){ text->text, text->length }, &line.json, &fault);

	if (!result && (line.json.type == LINE_INTERVAL || line.json.type == LINE_OTHER))
		return 0;
	if (result || read_span(&line, &fault)) {
		note_bad_line(pass, text->number, result, fault.text);
		return 0;
	}
	return spans_overlap(line.span, pass->span) ? visit_once(pass, &line, err) : 0;
}

static int read_lines(struct history_pass *pass, const char *path, int fd, struct error *err)
{
	const char *problem = pass->problem;
	struct line_reader *in;
	struct error fault;
	struct line line;
	int result = line_reader_new(fd, MAX_LINE_SIZE, &in, err), more = 0;

	if (result)
		return result;
	*pass->problem = '\0';
	if (length_before(path, ".gz"))
		line_reader_skip_damage(in);
	while (!result && (more = line_reader_next(in, &line, &fault)) > 0)
		if (line.length > strspn(line.text, " \t"))
			result = take_line(pass, &line, err);
	if (more == -ENOMEM)
		result = error_no_memory(err);
	else if (more < 0)
		problem = fault.text;
	else if (!*problem && line_reader_met_damage(in))
		problem = "it is damaged or cut short; what is whole in it was read";
	if (!result && *problem)
		pass->visitor->on_bad_file(path, problem, pass->visitor->context);
	line_reader_free(in);
	return result;
}

int history_read_file(const char *path, int fd, struct time_span span,
		      const struct history_visitor *visitor, struct error *err)
{
	return read_lines(&(struct history_pass){ .span = span, .visitor = visitor }, path, fd,
			  err);
}

static int read_file(struct history_pass *pass, int dir_fd, const char *directory, const char *name,
		     struct error *err)
{
	int fd = openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), code = errno;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	if (fd >= 0)
		return read_lines(pass, path, fd, err);
	if (code != ENOENT) /* the writer has just removed it */
		pass->visitor->on_bad_file(path,
					   code == ELOOP
						   ? "it is a symbolic link; copy the file here"
						   : strerror(code),
					   pass->visitor->context);
	return 0;
}

/* A copy may have any name, and a time of change that says nothing of its lines. */
static bool may_overlap(const struct history_file *file, struct time_span span)
{
	uint64_t ended_ns = file->changed_ns + CLOCK_SLACK_NS >= file->begun_ns
				    ? MAX(file->changed_ns, file->begun_ns)
				    : file->begun_ns + FILE_MAX_AGE_NS;

	return !file->begun_ns ||
	       spans_overlap(span,
			     (struct time_span){ file->begun_ns - MIN(file->begun_ns, MAX_LAG_NS),
						 ended_ns + CLOCK_SLACK_NS });
}

static int open_directory(const char *directory, struct error *err)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return error_input(err,
				   "there is no history in %s; 'wakelat serve --history DIR' keeps "
				   "one, and --history DIR reads it",
				   directory);
	return fd < 0 ? error_system(err, -errno, "read the history in %s", directory) : fd;
}

int history_check(const char *directory, struct error *err)
{
	int fd = open_directory(directory, err);

	close_if_open(fd);
	return MIN(fd, 0);
}

int history_read(const char *directory, struct time_span span,
		 const struct history_visitor *visitor, struct error *err)
{
	struct history_pass pass = { .span = span,
				     .visitor = visitor,
				     .seen = HASH_MAP_OF(struct seen_line, hash) };
	int dir_fd = open_directory(directory, err), result;
	history_files files = { 0 };

	if (dir_fd < 0)
		return dir_fd;
	result = history_list(dir_fd, LIST_ALL_LINES, &files);
	if (result)
		result = error_system(err, result, "read the history in %s", directory);
	foreach (file, &files)
		pass.may_have_copies |= !file->begun_ns;
	foreach (file, &files)
		if (!result && may_overlap(file, span))
			result = read_file(&pass, dir_fd, directory, file->name, err);
	hash_map_release(&pass.seen);
	free(files.items);
	close(dir_fd);
	return result;
}
