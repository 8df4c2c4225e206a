/*
 * One line at the bottom of the terminal, on standard error, which is rewritten while a command
 * has nothing else to show. There is one terminal, so this state is the process's.
 */
#pragma once

#include <stdbool.h>

/* Whether standard error is a terminal that can erase a line. */
bool live_line_possible(void);

/* `text` is ASCII. It is not shown in a background job, or once the line has been retired. */
void live_line_show(const char *text);

/* Before anything else goes to standard error. The next live_line_show() brings it back. */
void live_line_erase(void);

/* For good: results are on their way, perhaps through a pipe to the same terminal. */
void live_line_retire(void);
bool live_line_retired(void);
