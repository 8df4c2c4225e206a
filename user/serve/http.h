/* Answers GET /metrics from a thread of its own, so that no scraper can hold the caller up. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* Writes the metrics; called in the server's thread. Returns 0 or -ENOMEM. */
typedef int http_render_fn(FILE *out, void *context);

struct http;

/* Takes over `listener`, also when it fails. */
int http_start(int listener, http_render_fn *render, void *context, struct http **out,
	       struct error *err);

/* Until this is called, all scrapers share one answer, however many they are. */
void http_mark_stale(struct http *http);

void http_stop(struct http *http); /* accepts NULL */
