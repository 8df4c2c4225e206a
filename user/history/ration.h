/*
 * How fast lines may be written. Old files make room for new ones, so without this an overload
 * would erase all that came before it. Pure.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum line_group {
	LINES_OF_NAMES,
	LINES_OF_FINDINGS,
	LINES_OF_STALLS,
	LINES_OF_USUAL,
	LINE_GROUPS
};

/* One for each group, and within that for services and for bare processes, which anybody starts. */
struct rations {
	struct ration {
		double ns_per_byte;
		uint64_t paid_until_ns;
	} items[LINE_GROUPS][2];
};

struct rations rations_for(uint64_t history_size);

bool ration_allows(const struct ration *ration, uint64_t now_ns);

/* `bytes` are before compression. */
void ration_charge(struct ration *ration, uint64_t bytes, uint64_t now_ns);
