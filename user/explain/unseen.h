/* What an answer could not examine, in words. */
#pragma once

#include "explain/summary.h"

struct unseen_list {
	char items[20][128];
	size_t count;
};

struct unseen_list unseen_of(const struct summary *summary, const struct interval *interval);
