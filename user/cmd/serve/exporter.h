/* Gathers intervals into series, and serves them with the governed groups' states. */
#pragma once

#include "cmd/serve/address.h"
#include "explain/interval.h"
#include "explain/names.h"
#include "history/writer.h"

struct exporter_opts {
	union address address;
	struct key_list keys;
	bool with_causes; /* the metrics by workload */
	bool with_requests;
	bool hides_processes; /* their names and ids are `other` in every label */
	uint64_t max_series;
	uint64_t interval_ns;
	uint64_t expire_ns;
	const char *pin_dir;
};

struct exporter;

/* Does what needs root: takes the port, and forks the reader of the pinned map. */
int exporter_new(const struct exporter_opts *opts, struct exporter **out, struct error *err);
void exporter_free(struct exporter *exporter); /* accepts NULL */

const union address *exporter_address(const struct exporter *exporter);

/* Starts the thread that answers scrapers. `map_bytes` is from usage_of_maps(). */
int exporter_start(struct exporter *exporter, uint64_t map_bytes, struct error *err);

/* Adds one interval. At most it waits for the server's thread to copy the series. */
int exporter_add(struct exporter *exporter, const struct interval *interval,
		 const struct namer *names, struct history_losses history, struct error *err);
