/* The decision page, which all of a group's clients read. One thread writes it at a time. */
#pragma once

#include "base/error.h"
#include "client/pages.h"
#include "fastpath/machine.h"

struct board {
	int fd;
	struct decision_page *page; /* NULL until opened */
};

int board_open(struct board *board, struct error *err);

/* Ends the lease, so that clients park at once. Accepts a zeroed board. */
void board_close(struct board *board);

void board_publish(struct board *board, const struct machine_status *status,
		   uint64_t valid_until_ns);

/* Which thread has which role, in the form of the page. */
struct cast {
	enum role default_role;
	uint32_t count;
	uint32_t threads[PAGE_THREADS];
};

void board_publish_cast(struct board *board, const struct cast *cast);
