#include "explain/tracks.h"

#include <errno.h>

#include "explain/thresholds.h"

#define KEPT_NS (30 * NS_PER_S)
#define WAITING_KEPT_NS (180 * NS_PER_S)

enum {
	MOST_ENTRIES = 256 * 1024,
	MOST_TRACKS = 16384, /* beyond that, those that have been quiet for a second go */
	PAUSES_KEPT = 64,
	TIMED_WAITS_KEPT = 16,
};

struct tracks tracks_empty(const struct logs *logs)
{
	return (struct tracks){ .logs = logs,
				.threads = HASH_MAP_OF(struct track, kernel_tid),
				.processes = HASH_MAP_OF(struct process, key) };
}

static void drop_marks(struct marks *marks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		exchange_drop(marks->items[i].exchange);
	vector_drop_first(marks, count);
}

static bool release_track(void *item, void *context)
{
	struct track *track = item;

	(void)context;
	drop_marks(&track->marks, track->marks.count);
	free(track->absences.items);
	if (track->process)
		track->process->threads--;
	return true;
}

static bool release_if_empty(void *item, void *context)
{
	struct process *process = item;

	(void)context;
	if (process->threads)
		return false;
	drop_marks(&process->answers, process->answers.count);
	free(process->pauses.items);
	return true;
}

void tracks_release(struct tracks *tracks)
{
	hash_map_remove_if(&tracks->threads, release_track, NULL);
	hash_map_remove_if(&tracks->processes, release_if_empty, NULL);
	hash_map_release(&tracks->threads);
	hash_map_release(&tracks->processes);
	free(tracks->unsorted.items);
}

struct track *tracks_find(const struct tracks *tracks, uint32_t kernel_tid)
{
	struct track *track = kernel_tid ? hash_map_find(&tracks->threads, &kernel_tid) : NULL;

	return track && track->process ? track : NULL;
}

static bool identify(struct tracks *tracks, struct track *track, const struct identity *who)
{
	const struct process_key key = { who->cgroup, who->pid };
	struct process *process = hash_map_find_or_add(&tracks->processes, &key);

	if (!process)
		return false;
	if (track->process)
		track->process->threads--;
	else
		track->known_ns = tracks->thinned_ns;
	process->threads++;
	track->process = process;
	track->who = *who;
	/* HotSpot's, in every version. It also shows by what it does, but only with two threads. */
	track->stops_others |= !strncmp(who->comm, "VM Thread", COMM_SIZE);
	return true;
}

struct track *tracks_find_or_add(struct tracks *tracks, uint32_t kernel_tid, uint32_t thread)
{
	const struct identity *who = logs_identity(tracks->logs, thread, kernel_tid);
	struct track *track = hash_map_find_or_add(&tracks->threads, &kernel_tid);

	if (!track || (track->process && (!who || !memcmp(who, &track->who, sizeof(*who)))))
		return track;
	return identify(tracks, track, who ? who : &(struct identity){ .kernel_tid = kernel_tid })
		       ? track
		       : NULL;
}

static int add_pause(struct process *process, struct pause pause)
{
	foreach (known, &process->pauses) {
		if (spans_overlap(known->span, pause.span)) {
			known->span = span_union(known->span, pause.span);
			return 0;
		}
	}
	if (process->pauses.count == PAUSES_KEPT)
		vector_drop_first(&process->pauses, 1);
	return vector_push(&process->pauses, pause) ? 0 : -ENOMEM;
}

/*
 * A runtime holds its threads at a bare futex, and lets them all go at once. No lock or condition
 * variable of libc is used in that way. Others stop them with a signal, and wake them with one.
 */
static int note_waker(struct tracks *tracks, struct track *track, const struct absence *absence)
{
	bool is_barrier = absence->activity == ACTIVITY_LOCK && absence->object == OBJECT_OTHER &&
			  absence->source == WAKE_BY_BROADCAST;
	bool is_suspension =
		absence->activity == ACTIVITY_OTHER && absence->source == WAKE_BY_SIGNAL;
	struct track *waker = tracks_find_or_add(tracks, absence->waker_tid, absence->waker_thread);

	if (!waker)
		return -ENOMEM;
	if (waker->process != track->process) {
		if (absence->activity == ACTIVITY_POLL && absence->source != WAKE_BY_SIGNAL &&
		    absence->woken_ns < tracks->unwatched.end_ns)
			waker->wrote_unseen_ns = MAX(waker->wrote_unseen_ns, absence->woken_ns);
		return 0;
	}
	if ((is_barrier && !waker->serves) || (is_suspension && track->serves)) {
		waker->stops_others |= is_barrier;
		return add_pause(track->process, (struct pause){ block_span(absence),
								 waker->kernel_tid, is_barrier });
	}
	if (absence->object == OBJECT_LISTENER && absence->source == WAKE_BY_THREAD &&
	    track->serves && !waker->serves)
		return tracks_add_mark(tracks, &waker->marks,
				       (struct mark){ absence->woken_ns, NULL, MARK_HANDOFF });
	return 0;
}

int tracks_add_absence(struct tracks *tracks, const struct absence *absence)
{
	struct track *track = tracks_find_or_add(tracks, absence->kernel_tid, absence->thread);
	size_t count = track ? track->absences.count : 0;
	struct absence *added;

	if (!track || !vector_push(&track->absences, *absence))
		return -ENOMEM;
	tracks->entries++;
	added = &track->absences.items[count];
	added->woken_ns = MIN(added->woken_ns, added->back_ns);
	added->left_ns = MIN(added->left_ns, added->woken_ns);
	if (added->activity == ACTIVITY_WAITING) {
		added->left_ns = added->woken_ns;
		added->waker_tid = added->source = 0;
	}
	/* Nothing else can have happened in it. */
	if (added->back_ns > track->known_ns)
		track->known_ns = MIN(track->known_ns, added->left_ns);
	if (track->sorted == count && (!count || added[-1].back_ns <= added->back_ns))
		track->sorted++;
	else if (track->sorted == count && !vector_push(&tracks->unsorted, track))
		return -ENOMEM;
	if (count && added->waker_tid && added[-1].source == WAKE_BY_TIMER &&
	    are_on_one_futex(added, added - 1) &&
	    added->left_ns < added[-1].back_ns + SAME_MOMENT_NS) {
		track->process->polled_futex = added->argument;
		track->process->polled_waker = added->waker_tid;
	}
	return added->waker_tid ? note_waker(tracks, track, added) : 0;
}

static int earliest_first(const void *left, const void *right)
{
	return COMPARE(((const struct absence *)left)->back_ns,
		       ((const struct absence *)right)->back_ns);
}

static size_t ended_by(const struct absence *absences, size_t count, uint64_t time_ns)
{
	return PARTITION_POINT(i, 0, count, absences[i].back_ns <= time_ns);
}

/* A thread that has migrated is in the logs of several CPUs. */
void tracks_sort(struct tracks *tracks)
{
	foreach (each, &tracks->unsorted) {
		struct track *track = *each;
		struct absence *items = track->absences.items;
		uint64_t earliest_ns = UINT64_MAX;
		size_t first;

		for (size_t i = track->sorted; i < track->absences.count; i++)
			earliest_ns = MIN(earliest_ns, items[i].back_ns);
		first = ended_by(items, track->sorted, earliest_ns);
		qsort(items + first, track->absences.count - first, sizeof(*items), earliest_first);
		track->sorted = track->absences.count;
	}
	tracks->unsorted.count = 0;
}

int tracks_add_mark(struct tracks *tracks, struct marks *marks, struct mark mark)
{
	size_t at = marks->count;

	if (!vector_reserve(marks, 1))
		return -ENOMEM;
	for (; at && marks->items[at - 1].time_ns > mark.time_ns; at--)
		marks->items[at] = marks->items[at - 1];
	marks->items[at] = mark;
	marks->count++;
	tracks->entries++;
	exchange_keep(mark.exchange);
	return 0;
}

int tracks_stop_watching(struct tracks *tracks, uint64_t now_ns)
{
	tracks->unwatched = (struct time_span){ now_ns, UINT64_MAX };
	foreach_in_map (struct track, track, &tracks->threads) {
		if (mark_before(track, UINT64_MAX) &&
		    tracks_add_mark(tracks, &track->marks,
				    (struct mark){ now_ns, NULL, MARK_UNWATCHED }))
			return -ENOMEM;
	}
	return 0;
}

size_t absences_before(const struct track *track, uint64_t time_ns)
{
	return ended_by(track->absences.items, track->absences.count, time_ns);
}

size_t marks_before(const struct marks *marks, uint64_t time_ns)
{
	size_t end = marks->count;

	if (end && marks->items[end - 1].time_ns < time_ns)
		return end;
	return PARTITION_POINT(i, 0, end, marks->items[i].time_ns < time_ns);
}

const struct mark *mark_before(const struct track *track, uint64_t time_ns)
{
	size_t count = marks_before(&track->marks, time_ns);

	return count && track->marks.items[count - 1].type != MARK_UNWATCHED
		       ? &track->marks.items[count - 1]
		       : NULL;
}

/* A timer broke its last wait, which was not for input. So it may be in that again, and hang. */
static bool may_still_wait(const struct track *track, uint64_t now_ns)
{
	size_t count = track->absences.count;
	const struct absence *last = count ? &track->absences.items[count - 1] : NULL;
	const struct mark *mark = mark_before(track, UINT64_MAX);

	return track->serves && last && last->source == WAKE_BY_TIMER &&
	       wait_signature(last) != track->input_wait &&
	       last->back_ns + WAITING_KEPT_NS > now_ns && (!mark || mark->time_ns < last->back_ns);
}

/* From when a thread's past is young enough to keep. */
static uint64_t kept_from(const struct track *track, uint64_t now_ns)
{
	uint64_t from_ns = span_ending_at(now_ns, KEPT_NS).start_ns;
	size_t count = track->absences.count;

	if (!may_still_wait(track, now_ns))
		return from_ns;
	return MIN(from_ns, track->absences.items[count - MIN(count, TIMED_WAITS_KEPT)].left_ns);
}

/* The last mark stays, as it says what the thread has in hand. */
static void trim_track(struct track *track, uint64_t from_ns, size_t most)
{
	size_t absences = track->absences.count, marks = track->marks.count, count;

	if (absences > most)
		from_ns = MAX(from_ns, track->absences.items[absences - most].back_ns);
	if (marks > most)
		from_ns = MAX(from_ns, track->marks.items[marks - most].time_ns);
	count = absences_before(track, from_ns);
	if (count)
		track->known_ns = MAX(track->known_ns, track->absences.items[count - 1].back_ns);
	vector_drop_first(&track->absences, count);
	track->sorted = track->absences.count;
	count = marks_before(&track->marks, from_ns);
	if (count > 1) {
		track->known_ns = MAX(track->known_ns, track->marks.items[count - 1].time_ns);
		drop_marks(&track->marks, count - 1);
	}
}

struct trimming {
	struct tracks *tracks;
	uint64_t now_ns;
	bool is_crowded;
};

/* A thread with a request in hand may be stuck on it for long. */
static bool release_if_quiet(void *item, void *context)
{
	const struct trimming *trimming = context;
	const struct track *track = item;
	const struct mark *mark = mark_before(track, UINT64_MAX);
	size_t count = track->absences.count;
	uint64_t since_ns = trimming->is_crowded
				    ? span_ending_at(trimming->now_ns, NS_PER_S).start_ns
				    : kept_from(track, trimming->now_ns);

	if (absences_before(track, since_ns) < count ||
	    (mark && (mark->time_ns > since_ns ||
		      (mark->exchange && !mark->exchange->is_left && !mark->exchange->end_ns))))
		return false;
	/* If it comes back, the time that was forgotten must not pass for a run. */
	trimming->tracks->thinned_ns =
		MAX(trimming->tracks->thinned_ns,
		    count ? track->absences.items[count - 1].back_ns : track->known_ns);
	return release_track(item, NULL);
}

/* Returns how many entries are left. */
static size_t trim_all(struct tracks *tracks, uint64_t now_ns, size_t most)
{
	uint64_t from_ns = span_ending_at(now_ns, KEPT_NS).start_ns;
	size_t entries = 0;

	foreach_in_map (struct track, track, &tracks->threads) {
		trim_track(track, kept_from(track, now_ns), most);
		entries += track->absences.count + track->marks.count;
	}
	for (size_t i = 0; i < tracks->processes.count; i++) {
		struct marks *answers = &((struct process *)tracks->processes.items[i])->answers;

		drop_marks(answers, MAX(marks_before(answers, from_ns),
					answers->count - MIN(answers->count, most)));
		entries += answers->count;
	}
	return entries;
}

bool tracks_are_full(const struct tracks *tracks)
{
	return tracks->entries > MOST_ENTRIES || tracks->threads.count > 2 * MOST_TRACKS;
}

/* The busiest threads give way first, so those that are held up keep their past. */
void tracks_trim(struct tracks *tracks, uint64_t now_ns)
{
	struct trimming trimming = { tracks, now_ns, tracks->threads.count > MOST_TRACKS };
	size_t most = MOST_ENTRIES;
	bool is_full = tracks->entries > MOST_ENTRIES;

	hash_map_remove_if(&tracks->threads, release_if_quiet, &trimming);
	hash_map_remove_if(&tracks->processes, release_if_empty, NULL);
	do
		tracks->entries = trim_all(tracks, now_ns, most /= 2);
	while (is_full && tracks->entries > MOST_ENTRIES / 4 * 3 && most > 1);
}
