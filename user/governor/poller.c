#include "governor/poller.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "fastpath/wake_places.h"

#define RENEW_WITH_LEFT_NS (550 * NS_PER_MS)

/* On so few CPUs the scheduler sends a group to each of them sooner or later. */
#define SMALL_MACHINE_CPUS 8

struct poller {
	struct idle_guard *guard;
	const struct roles *roles;
	struct idle_request asked;
	struct wake_place places[];
};

struct poller *poller_new(struct idle_guard *guard, const struct roles *roles)
{
	struct poller *poller =
		calloc(1, sizeof(*poller) + roles_cpus(roles) * sizeof(*poller->places));

	if (poller) {
		poller->guard = guard;
		poller->roles = roles;
	}
	return poller;
}

int poller_step(struct poller *poller, const struct period *period, bool polls,
		const struct thread_scan_result *group, uint64_t now_ns, struct error *err)
{
	struct idle_request request = {
		.is_for_all =
			polls && group->may_use_all && group->allowed_cpus <= SMALL_MACHINE_CPUS,
		.until_ns = now_ns + IDLE_LEASE_NS,
	};
	const struct idle_request *asked = &poller->asked;

	for (unsigned int cpu = 0; cpu < roles_cpus(poller->roles); cpu++) {
		struct wake_place *place = &poller->places[cpu];

		if (!period->untraced)
			wake_place_step(place, roles_idle_wakeups(poller->roles, cpu),
					period->length_ns);
		if (polls && place->is_usual)
			cpu_mask_add(&request.cpus, cpu);
	}
	if (request.is_for_all)
		request.cpus = group->allowed;
	if (request.is_for_all == asked->is_for_all &&
	    !memcmp(&request.cpus, &asked->cpus, sizeof(request.cpus)) &&
	    (!polls || now_ns + RENEW_WITH_LEFT_NS < asked->until_ns))
		return 0;
	poller->asked = request;
	return idle_guard_ask(poller->guard, &request, err);
}
