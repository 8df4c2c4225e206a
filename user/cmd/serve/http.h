/* Answers /metrics and /healthz in a thread of its own, where no scraper holds the caller up. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* Both are called in the server's thread. */
struct http_content {
	int (*render)(FILE *out, void *context); /* writes the metrics; returns 0 or -ENOMEM */
	bool (*is_healthy)(void *context);
	void *context;
};

struct http;

/* Takes over `listener`, also when it fails. */
int http_start(int listener, const struct http_content *content, struct http **out,
	       struct error *err);

/* Until this is called, all scrapers share one answer, however many they are. */
void http_mark_stale(struct http *http);

void http_stop(struct http *http); /* accepts NULL */
