#include "client/preload/spinners.h"

/* A thread that parks after a spin keeps its slot, so there must be room for idle ones. */
#define BUCKET_BITS 9
#define BUCKETS (1 << BUCKET_BITS)
#define SLOTS_PER_BUCKET 8

#define FREE ((uintptr_t)0)
#define SIGNALLED ((uintptr_t)1)

/* Added to the variable's address, which is aligned. */
#define MOVING ((uintptr_t)2)
#define PARKED ((uintptr_t)4)

struct wait_bucket {
	_Alignas(64) _Atomic uintptr_t slots[SLOTS_PER_BUCKET];
};

struct slot_lock {
	pthread_mutex_t mutex;
	_Atomic uint32_t pins;
};

/* Zeroed memory is an unlocked mutex in glibc, and pages that are never used cost nothing. */
static struct wait_bucket buckets[BUCKETS];
static struct slot_lock locks[BUCKETS][SLOTS_PER_BUCKET];
static _Atomic bool ever_claimed;
static _Atomic bool is_retired;

static size_t bucket_of(uintptr_t key)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

static bool replace(_Atomic uintptr_t *slot, uintptr_t from, uintptr_t to)
{
	return atomic_compare_exchange_strong(slot, &from, to);
}

static struct spinner spinner_at(uintptr_t key, size_t bucket, int index)
{
	return (struct spinner){ &buckets[bucket].slots[index], &locks[bucket][index], key };
}

bool shim_spinner_claim(struct spinner *spinner, const void *cond)
{
	uintptr_t key = (uintptr_t)cond;
	size_t bucket = bucket_of(key);

	if (key & (SIGNALLED | MOVING | PARKED) || is_retired)
		return false;
	if (!ever_claimed)
		ever_claimed = true;
	for (int i = 0; i < SLOTS_PER_BUCKET; i++) {
		*spinner = spinner_at(key, bucket, i);
		/* A pinned slot that is signalled already will do, as it never needs its lock. */
		if (replace(spinner->slot, FREE, key) &&
		    ((!spinner->lock->pins && !is_retired) || !replace(spinner->slot, key, FREE)))
			return true;
	}
	return false;
}

bool shim_spinner_leave(const struct spinner *spinner)
{
	return atomic_exchange(spinner->slot, FREE) == SIGNALLED;
}

pthread_mutex_t *shim_spinner_begin_move(const struct spinner *spinner)
{
	if (spinner_signalled(spinner)) {
		spinner_free_signalled(spinner);
		return NULL;
	}
	pthread_mutex_lock(&spinner->lock->mutex);
	if (replace(spinner->slot, spinner->key, spinner->key | MOVING))
		return &spinner->lock->mutex;
	shim_spinner_end_move(spinner);
	return NULL;
}

void shim_spinner_end_move(const struct spinner *spinner)
{
	pthread_mutex_unlock(&spinner->lock->mutex);
	*spinner->slot = FREE;
}

static void await_move(struct spinner mover)
{
	mover.lock->pins++;
	if (*mover.slot == (mover.key | MOVING)) {
		pthread_mutex_lock(&mover.lock->mutex);
		replace(mover.slot, mover.key | MOVING, mover.key | PARKED);
		pthread_mutex_unlock(&mover.lock->mutex);
	}
	mover.lock->pins--;
}

bool shim_spinners_signal(const void *cond, bool all)
{
	uintptr_t key = (uintptr_t)cond;
	size_t bucket = bucket_of(key);

	if (!ever_claimed)
		return false;
	for (int i = 0; i < SLOTS_PER_BUCKET; i++) {
		_Atomic uintptr_t *slot = &buckets[bucket].slots[i];
		uintptr_t found = *slot;

		if (found == key && atomic_compare_exchange_strong(slot, &found, SIGNALLED) && !all)
			return true;
		if (found == (key | MOVING))
			await_move(spinner_at(key, bucket, i));
	}
	return false;
}

/* A claim looks at the flag after it has stored its word, so one of the two sees the other. */
void shim_spinners_retire(void)
{
	is_retired = true;
	for (size_t bucket = 0; ever_claimed && bucket < BUCKETS; bucket++) {
		for (int i = 0; i < SLOTS_PER_BUCKET; i++) {
			uintptr_t key = buckets[bucket].slots[i] & ~(SIGNALLED | MOVING | PARKED);

			if (key)
				shim_spinners_signal((const void *)key, true);
		}
	}
}

/* A free slot whose lock a signal held stays pinned, and so out of use. */
void shim_spinners_reset(void)
{
	for (size_t bucket = 0; ever_claimed && bucket < BUCKETS; bucket++) {
		for (int i = 0; i < SLOTS_PER_BUCKET; i++) {
			if (buckets[bucket].slots[i] == FREE)
				continue;
			buckets[bucket].slots[i] = FREE;
			locks[bucket][i].pins = 0;
			pthread_mutex_init(&locks[bucket][i].mutex, NULL);
		}
	}
}
