/* The decision page, which all of a group's clients read. One thread writes it at a time. */
#pragma once

#include "base/error.h"
#include "client/pages.h"
#include "fastpath/machine.h"

struct decision_writer {
	int fd;
	struct decision_page *page; /* NULL until opened */
};

int decision_page_open(struct decision_writer *writer, struct error *err);

/* Ends the lease, so that clients park at once. Accepts a zeroed writer. */
void decision_page_close(struct decision_writer *writer);

void decision_page_publish(struct decision_writer *writer, const struct machine_status *status,
			   uint64_t valid_until_ns);

/* Which thread has which role, in the form of the page. */
struct role_table {
	enum role default_role;
	uint32_t count;
	uint32_t threads[PAGE_THREADS];
};

void decision_page_publish_roles(struct decision_writer *writer, const struct role_table *table);
