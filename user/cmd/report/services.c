#include "cmd/report/services.h"

#include <errno.h>

#include "cmd/report/page_spans.h"
#include "lines/sums.h"

enum {
	LARGEST_SHIFT = 63
};

struct service_samples samples_empty(void)
{
	return (struct service_samples){ .samples = HASH_MAP_OF(struct service_sample, key) };
}

void samples_release(struct service_samples *samples)
{
	hash_map_release(&samples->samples);
}

static int merge(struct service_samples *into, struct service_sample added)
{
	struct service_sample *sample;
	uint64_t count;

	added.key.slot = added.span.end_ns >> into->shift;
	if (into->shift == LARGEST_SHIFT && into->samples.count >= SERVICES_MAX_SAMPLES &&
	    !hash_map_find(&into->samples, &added.key))
		return 0;
	sample = hash_map_find_or_add(&into->samples, &added.key);
	if (!sample)
		return -ENOMEM;
	count = sample->outline.count;
	add_capped(&count, added.outline.count);
	if (added.outline.p99_ns >= sample->outline.p99_ns)
		sample->outline = added.outline;
	sample->outline.count = count;
	sample->span = span_union(sample->span, added.span);
	add_capped(&sample->measured_ns, added.measured_ns);
	return 0;
}

static int widen_slots(struct service_samples *samples)
{
	struct service_samples wider = samples_empty();
	int result = 0;

	wider.shift = MAX(samples->shift + 1, 30);
	for (size_t i = 0; !result && i < samples->samples.count; i++)
		result = merge(&wider, *(struct service_sample *)samples->samples.items[i]);
	samples_release(samples);
	*samples = wider;
	return result;
}

int samples_add(struct service_samples *samples, uint32_t service, bool is_minute,
		struct time_span span, struct outline outline)
{
	if (!outline.count)
		return 0;
	while (samples->samples.count >= SERVICES_MAX_SAMPLES && samples->shift < LARGEST_SHIFT)
		if (widen_slots(samples))
			return -ENOMEM;
	return merge(samples, (struct service_sample){ { service, .is_minute = is_minute },
						       span,
						       span_length(span),
						       outline });
}

static void write_sample(struct json *json, const struct service_sample *sample, uint64_t origin_ns)
{
	const struct outline *outline = &sample->outline;

	json_begin_object(json, NULL);
	page_write_column(json,
			  &(struct column){ sample->span, .measured_ns = sample->measured_ns },
			  origin_ns);
	json_uint(json, "service", sample->key.service);
	json_bool(json, "is_minute", sample->key.is_minute);
	json_uint(json, "count", outline->count);
	json_uint(json, "p50_ns", outline->p50_ns);
	json_uint(json, "p99_ns", outline->p99_ns);
	json_begin_object(json, "parts");
	for (size_t i = 0; i < OUTLINED_PARTS && outline->parts[i].ns; i++)
		json_uint(json, part_name(outline->parts[i].part), outline->parts[i].ns);
	json_end_object(json);
	json_end_object(json);
}

void samples_write(struct json *json, const struct service_samples *samples, uint64_t origin_ns)
{
	json_begin_array(json, "requests");
	for (size_t i = 0; i < samples->samples.count; i++)
		write_sample(json, samples->samples.items[i], origin_ns);
	json_end_array(json);
}
