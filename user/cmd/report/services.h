/* Each service's requests over time. Past a limit, the worst of neighbours stands for them. */
#pragma once

#include "base/hash_map.h"
#include "base/json.h"
#include "explain/usual.h"

enum {
	SERVICES_MAX_SAMPLES = 20000
};

struct service_sample {
	struct sample_key {
		uint32_t service;   /* in the names of the run's causes */
		uint32_t is_minute; /* and no period with findings */
		uint64_t slot;
	} key;
	struct time_span span;
	uint64_t measured_ns;
	struct outline outline; /* of the worst; its count is of all */
};

struct service_samples {
	struct hash_map samples;
	unsigned int shift; /* a slot is 2^this nanoseconds */
};

struct service_samples samples_empty(void);
void samples_release(struct service_samples *samples);

/* Returns 0 or -ENOMEM. */
int samples_add(struct service_samples *samples, uint32_t service, bool is_minute,
		struct time_span span, struct outline outline);

/* As the field `requests`. */
void samples_write(struct json *json, const struct service_samples *samples, uint64_t origin_ns);
