#include "client/preload/seats.h"

#define BENCH_BITS 7
#define SIGNALLED ((uintptr_t)1)

/* Zeroed memory is an unlocked mutex in glibc, so the table needs no constructor. */
static struct bench benches[1 << BENCH_BITS];

static struct bench *bench_of(const void *cond)
{
	return &benches[(uintptr_t)cond * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BENCH_BITS)];
}

bool shim_seat_take(struct seat *seat, const void *cond)
{
	seat->bench = bench_of(cond);
	seat->key = (uintptr_t)cond;
	for (int i = 0; i < SEATS_PER_BENCH; i++) {
		uintptr_t empty = 0;

		seat->word = &seat->bench->seats[i];
		if (atomic_compare_exchange_strong(seat->word, &empty, seat->key))
			return true;
	}
	return false;
}

bool shim_seat_leave(const struct seat *seat)
{
	return atomic_exchange(seat->word, 0) == SIGNALLED;
}

bool shim_seats_signal(const void *cond, bool all)
{
	struct bench *bench = bench_of(cond);

	for (int i = 0; i < SEATS_PER_BENCH; i++) {
		uintptr_t key = (uintptr_t)cond;

		if (bench->seats[i] == key &&
		    atomic_compare_exchange_strong(&bench->seats[i], &key, SIGNALLED) && !all)
			return true;
	}
	if (bench->movers) {
		pthread_mutex_lock(&bench->door);
		pthread_mutex_unlock(&bench->door);
	}
	return false;
}

/* After fork(): the threads in the seats are gone. */
void shim_seats_reset(void)
{
	for (size_t i = 0; i < sizeof(benches) / sizeof(benches[0]); i++) {
		for (int j = 0; j < SEATS_PER_BENCH; j++)
			benches[i].seats[j] = 0;
		benches[i].movers = 0;
		pthread_mutex_init(&benches[i].door, NULL);
	}
}
