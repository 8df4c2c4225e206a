#include "cmd/top/controls.h"

#include <stdint.h>
#include <string.h>

#include "base/array.h"

const char *const ranking_names[] = { "worst", "wait%", "p99", "max", "name", NULL };

static void type_filter(struct controls *controls, int input)
{
	char *filter = controls->filter;
	size_t length = strlen(filter);

	if (input == '\n' || input == INPUT_ESCAPE)
		controls->is_typing = false;
	if (input == INPUT_ESCAPE) {
		length = 0;
	} else if (input == '\b') {
		/* Back over a whole UTF-8 character. */
		while (length && (filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (input >= ' ' && input < INPUT_NONE && length < sizeof(controls->filter) - 1) {
		filter[length++] = (char)input;
	}
	filter[length] = '\0';
	controls->follows_workload = false;
}

static long steps_of(int input, int page_rows)
{
	switch (input) {
	case INPUT_UP:
	case 'k':
		return -1;
	case INPUT_DOWN:
	case 'j':
		return 1;
	case INPUT_PAGE_UP:
		return -page_rows;
	case INPUT_PAGE_DOWN:
		return page_rows;
	case INPUT_HOME:
		return -INT32_MAX;
	case INPUT_END:
		return INT32_MAX;
	default:
		return 0;
	}
}

static void go_back(struct controls *controls)
{
	if (controls->is_open)
		controls->is_open = false;
	else if (*controls->filter)
		*controls->filter = '\0';
	else
		controls->follows_workload = false;
}

static enum request take_command(struct controls *controls, int input)
{
	switch (input) {
	case 'q':
		return REQUEST_QUIT;
	case 't':
		return REQUEST_TRACE;
	case '\n':
		controls->is_open = controls->follows_workload = *controls->workload;
		controls->first_detail = 0;
		break;
	case INPUT_ESCAPE:
	case '\b':
		go_back(controls);
		break;
	case 's':
		controls->ranking = (controls->ranking + 1) % RANKINGS;
		controls->follows_workload = controls->is_open;
		break;
	case '/':
		controls->is_typing = true;
		controls->is_open = false;
		break;
	case 'a':
		controls->shows_all = !controls->shows_all;
		break;
	case 'p':
	case ' ':
		controls->is_paused = !controls->is_paused;
		break;
	case 'h':
	case '?':
		controls->shows_help = true;
		break;
	default:
		break;
	}
	return REQUEST_NONE;
}

enum request controls_take(struct controls *controls, int input, int page_rows)
{
	if (input == INPUT_HANG_UP)
		return REQUEST_QUIT;
	if (input == INPUT_REDRAW)
		return REQUEST_NONE;
	if (controls->shows_help) {
		controls->shows_help = false;
	} else if (controls->is_typing) {
		type_filter(controls, input);
	} else {
		controls->steps += steps_of(input, page_rows);
		return take_command(controls, input);
	}
	return REQUEST_NONE;
}

size_t controls_step(struct controls *controls, size_t position, size_t last)
{
	long moved = (long)position + controls->steps;

	controls->steps = 0;
	return MIN((size_t)MAX(moved, 0), last);
}
