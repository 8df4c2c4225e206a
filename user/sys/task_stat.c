#include "sys/task_stat.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

/* As proc(5) numbers them. */
enum {
	FIELD_STATE = 3,
	FIELD_FLAGS = 9,
	FIELD_START_TIME = 22,
	FIELD_SIGNAL = 31,
};

int task_stat_read(pid_t pid, pid_t tid, struct task_stat *out)
{
	uint64_t fields[FIELD_SIGNAL + 1];
	char path[64], text[1024];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, tid);

	int result = read_small_file(path, text, sizeof(text));

	if (result)
		return result;

	/* The name before it may hold spaces and parentheses. */
	const char *at = strrchr(text, ')');

	for (int number = FIELD_STATE; number <= FIELD_SIGNAL; number++) {
		at = at ? strchr(at, ' ') : NULL;
		if (!at)
			return -EPROTO;
		fields[number] = strtoull(++at, NULL, 10);
	}
	*out = (struct task_stat){
		.flags = fields[FIELD_FLAGS],
		.pending_signals = fields[FIELD_SIGNAL],
		.start_ns = fields[FIELD_START_TIME] * (NS_PER_S / sysconf(_SC_CLK_TCK)),
	};
	return 0;
}
