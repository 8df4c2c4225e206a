/* The shim's start: whether it takes part in this process at all. */
#include "client/preload/seccomp.h"
#include "client/preload/shim.h"
#include "client/preload/spinners.h"

extern void __tsan_init(void) __attribute__((weak));

/*
 * AddressSanitizer's library refuses to start behind a preloaded one, which might take calls that
 * it must see. The shim passes on each of those, so it turns that check off.
 */
EXPORTED const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

static struct attribute_bit find_bit(const void *without, const void *with, size_t size)
{
	const unsigned char *a = without;
	const unsigned char *b = with;

	for (size_t i = 0; i < size; i++)
		if (b[i] & ~a[i])
			return (struct attribute_bit){ .offset = i, .mask = b[i] & ~a[i] };
	return (struct attribute_bit){ 0 };
}

static struct attribute_bit find_sem_sharing(void)
{
	sem_t private = { 0 };
	sem_t shared = { 0 };

	sem_init(&private, 0, 0);
	sem_init(&shared, 1, 0);
	return find_bit(&private, &shared, sizeof(shared));
}

static struct attribute_bit find_cond_attribute(int sharing, clockid_t clock)
{
	unsigned char plain[sizeof(pthread_cond_t)] = { 0 };
	pthread_condattr_t attributes;
	pthread_cond_t cond;

	pthread_condattr_init(&attributes);
	pthread_condattr_setpshared(&attributes, sharing);
	pthread_condattr_setclock(&attributes, clock);
	pthread_cond_init(&cond, &attributes);
	return find_bit(plain, &cond, sizeof(cond));
}

/* Makes no system call, so that it can neither delay an exec nor trip a seccomp filter. */
__attribute__((constructor)) static void start(void)
{
	libc();
	/* ThreadSanitizer would not see the order that a won spin gives, and report races. */
	if (!shim_libc_is_glibc() || __tsan_init)
		return;
	shim_state.sem_shared = find_sem_sharing();
	shim_state.cond_shared = find_cond_attribute(PTHREAD_PROCESS_SHARED, CLOCK_REALTIME);
	shim_state.cond_monotonic = find_cond_attribute(PTHREAD_PROCESS_PRIVATE, CLOCK_MONOTONIC);
	if (!shim_state.sem_shared.mask || !shim_state.cond_shared.mask ||
	    !shim_state.cond_monotonic.mask || pthread_atfork(NULL, NULL, shim_spinners_reset))
		return;
	/* The program may clear or overwrite its environment, so it is read now. */
	if (!shim_seccomp_start())
		return;
	wakelat_link_join_lazily(shim_seccomp_allows);
	shim_state.active = true;
}
