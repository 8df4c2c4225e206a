/* One workload: its time, findings, histogram and threads. */
#pragma once

#include "top/page.h"
#include "top/view.h"

void detail_add(struct page *page, const struct view *view, const struct view_line *line);
