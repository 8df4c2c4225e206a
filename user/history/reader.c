#include "history/reader.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "history/files.h"
#include "history/members.h"

#define MAX_FILE_SIZE ((size_t)256 << 20)
#define MAX_LINE_SIZE ((size_t)16 << 20)
#define MAX_DEFLATE_RATIO 1032
/* How far a line's span may start before its file, as lines are written afterwards. */
#define MAX_LAG_NS (3600 * NS_PER_S)
#define CLOCK_SLACK_NS (60 * NS_PER_S)

struct file_reading {
	struct time_span span;
	const struct history_visitor *visitor;
	int visitor_result;
	bool has_bad_lines;
	bool has_newer_lines;
};

/* Eight bytes at a time: a byte below a space borrows into its own top bit. */
static bool has_control_byte(struct field text)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t found = 0, word;
	size_t i = 0;

	for (; i + sizeof(word) <= text.length; i += sizeof(word)) {
		memcpy(&word, text.at + i, sizeof(word));
		found |= (word - ones * ' ') & ~word & ones * 0x80;
	}
	for (; i < text.length; i++)
		found |= (unsigned char)text.at[i] < ' ';
	return found;
}

static enum history_type type_of(struct field name)
{
	static const char *const names[] = { "history", "why", "wait", "workloads" };
	enum history_type type = 0;

	while (type < HISTORY_TYPES && !field_is(name, names[type]))
		type++;
	return type;
}

static uint64_t length_of(const struct history_line *line)
{
	static const char *const names[] = { "start_ns", "end_ns" };
	struct field ends[2];

	if (line->type == HISTORY_WAIT)
		return field_number(field_member(line->text, "wait_ns"));
	field_members(line->text, names, 2, ends);
	return field_number(ends[1]) - MIN(field_number(ends[0]), field_number(ends[1]));
}

static bool read_span(struct history_line *line, struct field time)
{
	uint64_t length_ns = length_of(line);
	struct error ignored;
	char text[48];

	if (parse_utc_timestamp(field_text(time, text, sizeof(text)), &line->span.end_ns, &ignored))
		return false;
	line->span.start_ns = line->span.end_ns - MIN(length_ns, line->span.end_ns);
	return true;
}

static int take_line(const char *text, size_t length, void *context)
{
	static const char *const names[] = { "type", "version", "time" };
	struct file_reading *reading = context;
	struct history_line line = { .text = { text,
					       length - (length && text[length - 1] == '\r') } };
	struct field values[ARRAY_SIZE(names)];

	if (!line.text.length)
		return 0;
	if (!field_members(line.text, names, ARRAY_SIZE(names), values) || !values[0].at ||
	    text[line.text.length - 1] != '}' || has_control_byte(line.text)) {
		reading->has_bad_lines = true;
		return 0;
	}
	line.type = type_of(values[0]);
	if (line.type == HISTORY_TYPES)
		return 0;
	if (field_number(values[1]) > HISTORY_VERSION)
		reading->has_newer_lines = true;
	else if (!read_span(&line, values[2]))
		reading->has_bad_lines = true;
	else if (spans_overlap(line.span, reading->span))
		reading->visitor_result =
			reading->visitor->on_line(&line, reading->visitor->context);
	return reading->visitor_result;
}

int history_read_bytes(const char *path, const uint8_t *bytes, size_t size, struct time_span span,
		       const struct history_visitor *visitor, struct error *err)
{
	struct file_reading reading = { .span = span, .visitor = visitor };
	size_t room = MIN(size * MAX_DEFLATE_RATIO + 1, MAX_LINE_SIZE);
	struct member_reader members = { malloc(room), room, take_line, &reading, 0 };
	int result = members.buffer ? members_read(&members, bytes, size) : -ENOMEM;

	free(members.buffer);
	if (result)
		return reading.visitor_result ? result : error_no_memory(err);
	if (reading.has_newer_lines)
		visitor->on_bad_file(path, "a newer wakelat wrote it; read it with that one",
				     visitor->context);
	else if (members.faults || reading.has_bad_lines)
		visitor->on_bad_file(path,
				     "it is damaged or cut short; what is whole in it was read",
				     visitor->context);
	return 0;
}

/* Returns the size, or a negative errno. */
static ssize_t load(int dir_fd, const struct history_file *file, uint8_t *bytes)
{
	int fd = openat(dir_fd, file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, bytes, file->size);

	if (size < 0)
		size = -errno;
	close_if_open(fd);
	return size;
}

static int read_file(int dir_fd, const char *directory, const struct history_file *file,
		     struct time_span span, const struct history_visitor *visitor,
		     struct error *err)
{
	uint8_t *bytes = file->size <= MAX_FILE_SIZE ? malloc(file->size + 1) : NULL;
	ssize_t size = bytes ? load(dir_fd, file, bytes) : -EFBIG;
	char path[PATH_MAX];
	int result = 0;

	snprintf(path, sizeof(path), "%s/%s", directory, file->name);
	if (size >= 0)
		result = history_read_bytes(path, bytes, size, span, visitor, err);
	else if (size != -ENOENT) /* the writer has just removed it */
		visitor->on_bad_file(path, strerror((int)-size), visitor->context);
	free(bytes);
	return result;
}

static bool may_overlap(const struct history_file *file, struct time_span span)
{
	return file->begun_ns - MIN(file->begun_ns, MAX_LAG_NS) <= span.end_ns &&
	       MAX(file->changed_ns, file->begun_ns) + CLOCK_SLACK_NS >= span.start_ns;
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
	int dir_fd = open_directory(directory, err), result;
	history_files files = { 0 };

	if (dir_fd < 0)
		return dir_fd;
	result = history_list(dir_fd, false, &files);
	if (result)
		result = error_system(err, result, "read the history in %s", directory);
	foreach (file, &files)
		if (!result && may_overlap(file, span))
			result = read_file(dir_fd, directory, file, span, visitor, err);
	free(files.items);
	close(dir_fd);
	return result;
}
