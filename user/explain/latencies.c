#include "explain/latencies.h"

#include <errno.h>

#include "explain/thresholds.h"

enum {
	ALL_SPLIT = 32, /* so many of a bucket; then ever fewer */
	THINNEST = 64,
	MODEL_REACH = 16, /* buckets, which is a factor of four */
};

void latencies_release(struct latencies *latencies)
{
	foreach (band, &latencies->bands)
		free(band->ns.items);
	free(latencies->bands.items);
	free(latencies->holdups.items);
	*latencies = (struct latencies){ 0 };
}

/* Where the band is, or would be. */
static size_t band_place(const struct latencies *latencies, uint32_t index)
{
	return PARTITION_POINT(i, 0, latencies->bands.count,
			       latencies->bands.items[i].index < index);
}

static struct band *band_at(const struct latencies *latencies, size_t place, uint32_t index)
{
	return place < latencies->bands.count && latencies->bands.items[place].index == index
		       ? &latencies->bands.items[place]
		       : NULL;
}

static struct band *band_made(struct latencies *latencies, uint32_t index)
{
	size_t place = band_place(latencies, index);
	struct band *band = band_at(latencies, place, index);

	if (band || !vector_reserve(&latencies->bands, 1))
		return band;
	band = &latencies->bands.items[place];
	memmove(band + 1, band, (latencies->bands.count++ - place) * sizeof(*band));
	*band = (struct band){ .index = index };
	return band;
}

bool latencies_want_split(const struct latencies *latencies, uint64_t ns, uint64_t weight)
{
	uint32_t index = fine_bucket(ns);
	const struct band *band = band_at(latencies, band_place(latencies, index), index);

	return !band || ns >= SLOW_REQUEST_NS ||
	       band->seen_count - band->split_count >=
		       MIN(band->seen_count / ALL_SPLIT, THINNEST * weight);
}

/* NULL without memory. */
static struct holdup *holdup_for(struct latencies *latencies, const struct slice_key *key)
{
	bool keeps_detail = key->part == IN_NETWORK || key->part == IN_QUEUE;
	const struct slice_key bare = { .detail = keeps_detail		 ? key->detail
						  : key->part == IN_DISK ? UINT16_MAX
									 : 0,
					.part = key->part };

	foreach (holdup, &latencies->holdups)
		if (holdup->slice.key.part == key->part &&
		    !memcmp(&holdup->slice.key, key, sizeof(*key)))
			return holdup;
	if (latencies->holdups.count >= HOLDUPS_KEPT && memcmp(key, &bare, sizeof(bare)))
		return holdup_for(latencies, &bare);
	if (!vector_push(&latencies->holdups, (struct holdup){ .slice.key = *key }))
		return NULL;
	return &latencies->holdups.items[latencies->holdups.count - 1];
}

static void add_slice(struct slice *into, const struct slice *from, uint64_t weight)
{
	struct slice sum = span_length(from->longest) > span_length(into->longest) ? *from : *into;

	sum.key = into->key;
	sum.ns = into->ns + weight * from->ns;
	sum.thread_ns = into->thread_ns + weight * from->thread_ns;
	*into = sum;
}

static void add_incident(struct holdup *holdup, struct time_span span)
{
	for (size_t i = 0; i < MIN(holdup->incidents, RECENT_INCIDENTS); i++) {
		struct time_span *known = &holdup->recent[i];

		if (spans_overlap(*known, span)) {
			holdup->incident_ns +=
				span_length(span_union(*known, span)) - span_length(*known);
			*known = span_union(*known, span);
			return;
		}
	}
	holdup->recent[holdup->incidents++ % RECENT_INCIDENTS] = span;
	holdup->incident_ns += span_length(span);
}

static int add_to_band(struct band *band, size_t holdup, uint64_t ns)
{
	while (band->ns.count <= holdup)
		if (!vector_push(&band->ns, 0))
			return -ENOMEM;
	band->ns.items[holdup] += ns;
	return 0;
}

static int add_slices(struct latencies *latencies, struct band *band, const struct slices *slices)
{
	uint64_t weight = band->seen_count - band->split_count;

	band->split_count = band->seen_count;
	foreach (slice, slices) {
		struct holdup *holdup;

		if (was_before_we_looked(slice))
			continue;
		holdup = holdup_for(latencies, &slice->key);
		if (!holdup ||
		    add_to_band(band, holdup - latencies->holdups.items, weight * slice->ns))
			return -ENOMEM;
		add_slice(&holdup->slice, slice, weight);
		holdup->worst_ns = MAX(holdup->worst_ns, slice->ns);
		if (slice->ns < SLOW_WAIT_NS)
			continue;
		holdup->requests += weight;
		if (span_length(slice->longest))
			add_incident(holdup, slice->longest);
	}
	return 0;
}

int latencies_add(struct latencies *latencies, uint64_t ns, uint64_t weight,
		  const struct slices *slices)
{
	struct band *band = band_made(latencies, fine_bucket(ns));

	if (!band)
		return -ENOMEM;
	latencies->count += weight;
	latencies->max_ns = MAX(latencies->max_ns, ns);
	band->count += weight;
	band->sum_ns += weight * ns;
	for (size_t i = 0; slices && i < slices->count; i++)
		ns -= was_before_we_looked(&slices->items[i]) ? slices->items[i].ns : 0;
	if (band->index != fine_bucket(ns) && !(band = band_made(latencies, fine_bucket(ns))))
		return -ENOMEM;
	band->seen_count += weight;
	band->seen_ns += weight * ns;
	return slices ? add_slices(latencies, band, slices) : 0;
}

static int merge_holdup(struct latencies *into, const struct holdup *from, size_t *place)
{
	struct holdup *holdup = holdup_for(into, &from->slice.key);
	size_t recent = MIN(from->incidents, RECENT_INCIDENTS);
	uint64_t older_ns = from->incident_ns;

	if (!holdup)
		return -ENOMEM;
	*place = holdup - into->holdups.items;
	add_slice(&holdup->slice, &from->slice, 1);
	holdup->requests += from->requests;
	holdup->worst_ns = MAX(holdup->worst_ns, from->worst_ns);
	for (size_t i = 0; i < recent; i++) {
		add_incident(holdup, from->recent[i]);
		older_ns -= MIN(older_ns, span_length(from->recent[i]));
	}
	holdup->incidents += from->incidents - recent;
	holdup->incident_ns += older_ns;
	return 0;
}

int latencies_merge(struct latencies *into, const struct latencies *from)
{
	size_t places[MOST_HOLDUPS] = { 0 };

	for (size_t i = 0; i < from->holdups.count; i++)
		if (merge_holdup(into, &from->holdups.items[i], &places[i]))
			return -ENOMEM;
	foreach (added, &from->bands) {
		struct band *band = band_made(into, added->index);

		if (!band)
			return -ENOMEM;
		band->count += added->count;
		band->sum_ns += added->sum_ns;
		band->seen_count += added->seen_count;
		band->seen_ns += added->seen_ns;
		band->split_count += added->split_count;
		for (size_t i = 0; i < added->ns.count; i++)
			if (added->ns.items[i] && add_to_band(band, places[i], added->ns.items[i]))
				return -ENOMEM;
	}
	into->count += from->count;
	into->max_ns = MAX(into->max_ns, from->max_ns);
	return 0;
}

uint64_t latencies_percentile(const struct latencies *latencies, unsigned int permille)
{
	uint64_t rank = latencies->count ? percentile_rank(latencies->count, permille) : 0,
		 seen = 0;

	if (rank == latencies->count)
		return latencies->max_ns;
	foreach (band, &latencies->bands) {
		seen += band->count;
		if (seen >= rank)
			return band->sum_ns / band->count;
	}
	return 0;
}

/*
 * The band whose parts stand for those of `band`. A slow one that has none, as when its requests
 * all ended in pauses, takes those of the nearest slow one.
 */
static const struct band *model_for(const struct latencies *latencies, const struct band *band)
{
	const struct band *model = band;
	uint32_t least = MODEL_REACH + 1;

	if (band->ns.count || band->index < fine_bucket(SLOW_REQUEST_NS))
		return band;
	foreach (other, &latencies->bands) {
		uint32_t distance = MAX(other->index, band->index) - MIN(other->index, band->index);

		if (other->ns.count && other->index >= fine_bucket(SLOW_REQUEST_NS) &&
		    distance < least) {
			model = other;
			least = distance;
		}
	}
	return model;
}

/* `share` is the part of the group that is in this band. */
static void add_band(struct profile *profile, const struct latencies *latencies,
		     const struct band *band, double share)
{
	const struct band *model = model_for(latencies, band);
	double mean_ns = share * band->seen_ns / band->seen_count, split_ns = 0;

	foreach (ns, &model->ns)
		split_ns += *ns;
	if (split_ns == 0)
		profile->unsplit_ns += (uint64_t)mean_ns;
	for (size_t i = 0; split_ns > 0 && i < model->ns.count; i++)
		profile->ns[i] += (uint64_t)(mean_ns * model->ns.items[i] / split_ns);
}

void latencies_profile(const struct latencies *latencies, enum request_group group,
		       struct profile *profile)
{
	uint64_t count = latencies->count, first = (uint64_t)(count * (1 - TYPICAL_SHARE) / 2);
	struct time_span ranks = { first, count - first };

	if (group == SLOWEST)
		ranks = span_ending_at(count, MAX(count / 100, FEWEST_SLOWEST));
	*profile = (struct profile){ .count = span_length(ranks) };
	first = 0;
	foreach (band, &latencies->bands) {
		uint64_t inside = span_length(
			span_clip((struct time_span){ first, first + band->seen_count }, ranks));

		if (inside)
			add_band(profile, latencies, band, (double)inside / profile->count);
		first += band->seen_count;
	}
	profile->total_ns = profile->unsplit_ns;
	for (size_t i = 0; i < latencies->holdups.count; i++)
		profile->total_ns += profile->ns[i];
}

void latencies_parts(const struct latencies *latencies, uint64_t ns[PARTS])
{
	struct profile all = { 0 };
	uint64_t left_ns = 0;

	memset(ns, 0, PARTS * sizeof(*ns));
	foreach (band, &latencies->bands) {
		left_ns += band->sum_ns;
		if (band->seen_count)
			add_band(&all, latencies, band, band->seen_count);
	}
	for (size_t i = 0; i < latencies->holdups.count; i++) {
		ns[latencies->holdups.items[i].slice.key.part] += all.ns[i];
		left_ns -= MIN(left_ns, all.ns[i]);
	}
	ns[IN_UNKNOWN] += left_ns;
}
