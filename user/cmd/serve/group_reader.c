#include "cmd/serve/group_reader.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sys/helper.h"
#include "sys/privileges.h"

struct answer {
	int count; /* or a negative errno, with `err` */
	struct error err;
	struct decision_entry entries[WAKELAT_GROUPS_MAX];
};

struct group_reader {
	const char *pin_dir;
	struct helper child;
	struct answer answer;
};

static int read_map(const char *pin_dir, struct answer *answer)
{
	int fd = decisions_open(pin_dir, DECISIONS_READ, &answer->err);
	int count;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	count = decisions_list(fd, answer->entries, &answer->err);
	close(fd);
	return count;
}

/* One answer for each byte, until the parent closes its end or dies. */
static int answer_requests(int socket, void *context)
{
	struct group_reader *reader = context;
	struct answer *answer = &reader->answer;
	int dropped = capabilities_drop(&answer->err);
	char request;

	while (read(socket, &request, 1) == 1) {
		answer->count = dropped ? dropped : read_map(reader->pin_dir, answer);
		if (send(socket, answer, sizeof(*answer), MSG_NOSIGNAL) < 0)
			break;
	}
	return EXIT_SUCCESS;
}

int group_reader_new(const char *pin_dir, struct group_reader **out, struct error *err)
{
	struct group_reader *reader = calloc(1, sizeof(*reader));
	const struct helper_opts opts = {
		.name = "wakelat-groups",
		.kept_fds = { STDERR_FILENO },
		.kept_count = 1,
		.run = answer_requests,
		.context = reader,
	};
	int result;

	if (!reader)
		return error_no_memory(err);
	reader->pin_dir = pin_dir;
	result = helper_start(&reader->child, &opts);
	if (result) {
		free(reader);
		return error_system(err, result, "start the reader of the pinned map");
	}
	*out = reader;
	return 0;
}

void group_reader_free(struct group_reader *reader)
{
	if (reader)
		helper_stop(&reader->child);
	free(reader);
}

int group_reader_read(struct group_reader *reader, const struct decision_entry **entries,
		      struct error *err)
{
	struct answer *answer = &reader->answer;
	ssize_t got = send(reader->child.socket, "?", 1, MSG_NOSIGNAL);

	for (size_t at = 0; got > 0 && at < sizeof(*answer); at += got)
		got = recv(reader->child.socket, (char *)answer + at, sizeof(*answer) - at, 0);
	if (got <= 0)
		return error_fail(err, -EPIPE,
				  "the process that reads the pinned map has ended; restart serve");
	*entries = answer->entries;
	*err = answer->err;
	return answer->count;
}
