/* What the user has chosen with the keyboard. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Besides the bytes that are typed. */
enum input {
	INPUT_ESCAPE = 0x1b,
	INPUT_NONE = 0x100,
	INPUT_REDRAW,
	INPUT_HANG_UP,
	INPUT_UP,
	INPUT_DOWN,
	INPUT_PAGE_UP,
	INPUT_PAGE_DOWN,
	INPUT_HOME,
	INPUT_END,
};

enum ranking {
	RANK_WORST,
	RANK_WAIT,
	RANK_P99,
	RANK_MAX,
	RANK_NAME,
	RANKINGS
};

extern const char *const ranking_names[]; /* ends with NULL */

enum {
	WORKLOAD_NAME_SIZE = 1024
};

struct controls {
	enum ranking ranking;
	char filter[64];
	bool is_typing; /* the filter */
	bool is_paused;
	bool is_open;	/* the workload under the cursor fills the screen */
	bool shows_all; /* also kernel threads, and workloads that hardly run */
	bool shows_help;

	/* The cursor stays on the first line until it is moved, and then on its workload. */
	char workload[WORKLOAD_NAME_SIZE];
	bool follows_workload;
	long steps;	   /* asked for since the last drawing, downwards */
	size_t first_line; /* of the list */
	size_t first_detail;
};

enum request {
	REQUEST_NONE,
	REQUEST_QUIT,
	REQUEST_TRACE,
};

/* `page_rows` is how far a page key moves. */
enum request controls_take(struct controls *controls, int input, int page_rows);

/* `position` moved by the steps that were asked for, to `last` at most. */
size_t controls_step(struct controls *controls, size_t position, size_t last);
