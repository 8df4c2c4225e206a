/* The terminal, through ncurses. While it is open, what goes to standard error is held back. */
#pragma once

#include "base/error.h"
#include "cmd/top/controls.h"
#include "cmd/top/page.h"

struct screen;

/* Refuses standard input and output unless they are a terminal that can move its cursor. */
int screen_check(struct error *err);

int screen_open(bool in_colour, struct screen **out, struct error *err);
void screen_close(struct screen *screen); /* accepts NULL */

/* Readable after a resize. Standard input is the other descriptor to watch. */
int screen_fd(const struct screen *screen);

/* The next byte that was typed or enum input, without waiting. */
int screen_read(struct screen *screen);

/* An empty page of the terminal's size. */
struct page screen_page(const struct screen *screen);
void screen_show(struct screen *screen, const struct page *page);
