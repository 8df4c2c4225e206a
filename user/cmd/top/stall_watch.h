/*
 * A terminal that takes no output, after Ctrl-S or on a dead connection, blocks ncurses for good.
 * This thread ends the program two seconds into such a write, if it has been told to stop.
 */
#pragma once

#include <stdbool.h>

/* Returns 0 or -errno. It lasts as long as the process. */
int stall_watch_start(void);

/* Around each call that may write to the terminal. */
void stall_watch_enter(bool is_stopping);
void stall_watch_leave(void);
