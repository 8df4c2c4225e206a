/*
 * Which unanswered bytes are open requests. An idle HTTP/2 connection ends on unanswered bytes too,
 * and so does a log. So they count only with evidence that somebody waits for an answer.
 */
#pragma once

#include "explain/traffic.h"

/* All that one scan of the descriptors found. */
typedef VECTOR(const struct file_sample *) file_samples;

/*
 * A Unix socket has no stamps, so this notes since when one has looked as if it were waiting. Call
 * it for each scan. It reorders the samples. Both return 0 or -ENOMEM.
 */
int note_suspects(struct traffic *traffic, file_samples *samples);

/* Then, for the last scan of an interval: adds the open requests and calls to its services. */
int count_open_requests(struct traffic *traffic, const file_samples *samples);
