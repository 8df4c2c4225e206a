/* One workload: its time, findings, histogram and threads. */
#pragma once

#include "cmd/top/page.h"
#include "cmd/top/view.h"

void detail_add(struct page *page, const struct view *view, const struct view_line *line);
