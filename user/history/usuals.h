/* What is usual for each workload, from a history's lines `usual`. */
#pragma once

#include "base/hash_map.h"
#include "explain/usual.h"
#include "history/reader.h"

/* So far before a question, minutes count for what is usual. */
#define USUAL_WINDOW_NS (86400 * NS_PER_S)

struct usuals {
	struct hash_map workloads;
};

struct usuals usuals_empty(void);
void usuals_release(struct usuals *usuals);

/* Passes over lines of other types. Returns 0 or -ENOMEM. */
int usuals_add(struct usuals *usuals, const struct past_line *line);

/* The last day. `directory` may be NULL for the default one, which need not be there. */
int usuals_load(struct usuals *usuals, const char *directory, struct error *err);

/* From the minutes that lie outside `incident`, which is on the wall clock. */
struct usual usuals_find(struct usuals *usuals, const char *workload, struct time_span incident);

/* From all of them, as for reports_opts. */
struct usual usual_of_workload(void *usuals, const char *workload);
