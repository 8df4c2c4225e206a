/* Lays out the list of workloads, the help, and the lines above and below them. */
#pragma once

#include "cmd/top/page.h"
#include "cmd/top/view.h"

struct scene {
	struct view *view;    /* NULL before the first interval */
	const char *subject;  /* raw bytes; "" for the whole machine */
	const char *no_match; /* why there is no thread, or "" */
	const char *message;  /* in place of the keys, or "" */
};

/* Fills the page, and moves the cursor as it was asked to. */
void layout_page(struct page *page, const struct scene *scene, struct controls *controls);
