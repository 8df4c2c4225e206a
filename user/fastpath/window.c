#include "fastpath/window.h"

void window_add(struct window *window, const uint64_t counts[WINDOW_BUCKETS])
{
	for (int i = 0; i < WINDOW_BUCKETS; i++)
		window->counts[i] += counts[i];
}

void window_clear(struct window *window)
{
	*window = (struct window){ 0 };
}

/* Closes in from both ends, as systrap does. It can differ from a plain median by a bucket. */
unsigned int window_median(const struct window *window)
{
	uint64_t low = 0;
	uint64_t high = 0;
	int i = 0;
	int j = WINDOW_BUCKETS - 1;

	while (i <= j) {
		if (low < high)
			low += window->counts[i++];
		else
			high += window->counts[j--];
	}
	if (low + high < WINDOW_MIN_SAMPLES)
		return 0;
	return i > 1 ? (unsigned int)i : 1;
}
