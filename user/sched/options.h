/* The flags that say what a table of waits holds and how it looks. */
#pragma once

#include "cli/options.h"
#include "sched/collector.h"
#include "stats/print.h"

#define TOP_NOT_GIVEN UINT64_MAX

struct watch_opts {
	struct waits_style style;
	bool from_waking;
	bool bucket_given;
};

struct watch_opts watch_defaults(void);

/* Each table fills a struct watch_opts. */
extern const struct option_spec counting_options[]; /* --keys --kind --from --size */
extern const struct option_spec table_options[];    /* --hist --bucket --sort --top -P -L -m -T */

/* Reads a list of names, or "none", into a struct key_list. */
int option_keys(void *field, const char *text, struct error *err);

/* Reads wakeup or waking into a bool. */
int option_from(void *field, const char *text, struct error *err);

/* Reads a number of rows into a uint64_t. */
int option_size(void *field, const char *text, struct error *err);

/* Refuses flags that contradict each other. */
int watch_options_finish(struct watch_opts *opts, bool json, struct error *err);

/* What to collect for these options; linear buckets only if `json` or --hist linear shows them. */
struct collector_opts watch_collector_opts(const struct watch_opts *opts, bool json);
