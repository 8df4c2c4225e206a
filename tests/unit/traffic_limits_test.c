/* Traffic that is too much, or makes no sense. */
#include "explain/claims.h"
#include "unit/made_up_traffic.h"

static void tend(uint64_t us)
{
	assert_int_equal(traffic_tend(&traffic, at(us)), 0);
}

static struct exchange *exchange_on(const struct socket_event *socket)
{
	return connections_find(&traffic.connections, socket->socket, socket->tag,
				socket->flags & SOCKET_IS_ACCEPTED)
		->exchange;
}

TEST(connections_past_the_limit_are_refused_until_others_go_quiet)
{
	struct socket_event client;

	for (uint32_t tag = 1; tag <= MAX_CONNECTIONS + 1; tag++) {
		client = accepted(tag);
		arrives(&client, 1000);
	}
	assert_int_equal(traffic.connections.map.count, MAX_CONNECTIONS);
	assert_int_equal(traffic.connections.refused, 1);
	tend(20000000);
	receives(SERVER, &client, 0, 20001000);
	writes(SERVER, &client, 20001300);
	assert_int_equal(flushed()->requests.count, 1);
}

TEST(a_chain_of_any_length_is_dropped)
{
	const struct socket_event event = { 0 };
	struct exchange *last = exchange_new(&event, 1), *first = exchange_keep(last);

	for (int i = 0; i < 200000; i++) {
		struct exchange *call = exchange_new(&event, 1);

		call->served = first;
		first = exchange_new(&event, 1);
		first->first_call = call;
	}
	exchange_drop(first);
	assert_int_equal(last->references, 1);
	exchange_drop(last);
}

TEST(a_request_is_not_the_backend_of_its_own_call)
{
	struct socket_event client = accepted(1), call = connected(1);

	arrives(&call, 100);
	reads(SERVER, &call, 150);
	client.ticks = 80;
	happens(&client, SOCKET_SENT, SERVER, 200, SOCKET_IS_UNANSWERED);
	happens(&call, SOCKET_ARRIVED, SERVER, 210, 0);
	assert_ptr_equal(exchange_on(&client)->earlier_call, exchange_on(&call));
	assert_null(exchange_on(&call)->served);
}

TEST(an_endless_reply_keeps_a_limited_number_of_calls)
{
	struct socket_event client = accepted(1), call = connected(2);
	size_t kept = 0;

	receives(SERVER, &client, 0, 1000);
	for (uint64_t i = 0, us = 2000; i < MOST_CALLS + 100; i++, us += 100) {
		writes(SERVER, &call, us);
		arrives(&call, us + 50);
		reads(SERVER, &call, us + 60);
		writes(SERVER, &client, us + 70);
	}
	for (const struct exchange *each = exchange_on(&client); (each = each->earlier_call);)
		kept++;
	assert_int_equal(kept, MOST_CALLS);
	assert_int_equal(flushed()->requests.count, 1);
}

TEST(threads_are_kept_for_an_unanswered_request_only_while_it_is_open)
{
	struct socket_event client = accepted(1);

	receives(SERVER, &client, 0, 1000);
	reads(WORKER, &client, 1100);
	tend(60000000);
	assert_int_equal(traffic.tracks.threads.count, 2);
	happens(&client, SOCKET_CLOSED, IN_INTERRUPT, 60000000, 0);
	tend(70000000);
	assert_int_equal(traffic.tracks.threads.count, 0);
}

/* As PostgreSQL's, whose timers break a wait for a lock after one second, and after ten. */
static void waits_for_a_lock_in_pauses(uint64_t until)
{
	struct socket_event client = accepted(1);

	/* The switches of so long ago are gone too. */
	cpu_log.counts[LOG_SWITCHES] = 0;
	for (uint64_t us = 1000; us <= 20000; us += 1000) {
		receives(SERVER, &client, us - 800, us);
		writes(SERVER, &client, us + 100);
	}
	assert_int_equal(connections_pause(&traffic.connections, at(50000)), 0);
	idles(SERVER, 20200, 100000, WAKE_BY_PACKET);
	blocks(SERVER, 100100, 1100000, ACTIVITY_POLL, .argument = 7, .source = WAKE_BY_TIMER);
	blocks(SERVER, 1100010, 10100000, ACTIVITY_POLL, .argument = 7, .source = WAKE_BY_TIMER);
	tend(until - 100000);
	blocks(SERVER, 10100010, until, ACTIVITY_POLL, .argument = 7, .source = WAKE_BY_SIGNAL,
	       .waker_tid = BACKEND);
	client.waited_us = until - 100000 + 100;
	happens(&client, SOCKET_LATE_REPLY, SERVER, until + 100, 0);
	flushed();
}

TEST(a_wait_that_timers_broke_is_kept_whole_while_its_thread_hangs)
{
	waits_for_a_lock_in_pauses(45100000);
	assert_in_range(last_parts[IN_LOCK], 44990 * MS, 45000 * MS);
}

TEST(what_was_forgotten_of_a_thread_is_unknown_and_no_run)
{
	waits_for_a_lock_in_pauses(300100000);
	assert_in_range(last_parts[IN_LOCK], 289990 * MS, 290000 * MS);
	assert_in_range(last_parts[IN_UNKNOWN], 9990 * MS, 10010 * MS);
}

TEST(a_busy_thread_gives_up_its_past_before_a_quiet_one)
{
	idles(WORKER, 0, 10, WAKE_BY_TIMER);
	for (uint64_t us = 0; us < 1100000; us += 2) {
		idles(SERVER, us, us + 1, WAKE_BY_TIMER);
		if (tracks_are_full(&traffic.tracks))
			tend(us);
	}
	assert_in_range(tracks_find(&traffic.tracks, SERVER)->absences.capacity, 1, 500000);
	assert_int_equal(tracks_find(&traffic.tracks, WORKER)->absences.count, 1);
}

/* A stream of random facts. The less its `sense`, the more often one contradicts the others. */
struct noise {
	uint64_t seed;
	uint64_t sense;
	uint64_t us;
	struct socket_event sockets[6];
	unsigned int steps[6];
	uint64_t back_us[THREADS];
};

static uint64_t below(struct noise *noise, uint64_t limit)
{
	return next_random(&noise->seed) % limit;
}

static bool is_odd(struct noise *noise)
{
	return !below(noise, noise->sense);
}

static uint64_t about_now(struct noise *noise)
{
	return noise->us - (is_odd(noise) ? below(noise, MIN(noise->us, 20000) + 1) : 0);
}

static void add_absence(struct noise *noise)
{
	uint32_t tid = 1 + below(noise, BACKEND);
	uint64_t from = is_odd(noise) ? 0 : noise->back_us[tid];
	struct absence absence = { .kernel_tid = tid, .thread = tid, .rank = RANK_OF_FAIR };

	from += below(noise, noise->us - from + 1) >> below(noise, 8);
	absence.left_ns = at(from);
	absence.woken_ns = at(noise->us - (below(noise, noise->us - from + 1) >> below(noise, 12)));
	absence.back_ns = at(about_now(noise));
	absence.activity = below(noise, 2) ? ACTIVITY_POLL + below(noise, 2)
					   : below(noise, ACTIVITY_UNKNOWN + 1);
	absence.object = below(noise, OBJECT_VFORK + 1);
	absence.source = below(noise, WAKE_BY_SPAWN + 1);
	absence.argument = 64 * below(noise, 3);
	absence.waker_tid = absence.waker_thread = below(noise, BACKEND + 1);
	if (is_odd(noise)) {
		absence.throttled_us = below(noise, 5000);
		absence.wait_flags = below(noise, 256);
		absence.cpu = below(noise, 2);
	}
	noise->back_us[tid] = noise->us;
	assert_int_equal(tracks_add_absence(&traffic.tracks, &absence), 0);
	tracks_sort(&traffic.tracks);
}

static void add_event(struct noise *noise)
{
	static const enum socket_step usual[] = { SOCKET_ARRIVED, SOCKET_READ, SOCKET_SENT };
	size_t which = below(noise, ARRAY_SIZE(noise->sockets));
	struct socket_event *socket = &noise->sockets[which];
	enum socket_step step = usual[noise->steps[which]++ % ARRAY_SIZE(usual)];
	uint32_t tid = 1 + below(noise, 1 + below(noise, BACKEND));
	unsigned int flags = 0;

	if (is_odd(noise)) {
		step = below(noise, SOCKET_LATE_REPLY + 1);
		tid = below(noise, THREADS + 2);
		flags = below(noise, 2 * SOCKET_FROM_THREAD) & ~SOCKET_IS_ACCEPTED;
		socket->ticks = below(noise, 100);
		socket->retransmits += below(noise, 2);
		if (!below(noise, 8))
			socket->peer.protocol = below(noise, PROTOCOL_UNIX + 1);
	}
	happens(socket, step, tid, about_now(noise), flags);
}

static void miss_events(struct noise *noise)
{
	assert_int_equal(connections_pause(&traffic.connections, at(noise->us)), 0);
	for (uint64_t count = below(noise, 8); count; count--) {
		noise->us += below(noise, 5000);
		add_event(noise);
	}
	connections_resume(&traffic.connections, at(noise->us));
	sampling_begin(&traffic.connections.sampling, traffic.tracks.unwatched,
		       (1 + below(noise, 20)) * MS, MS);
}

static void add_noise(struct noise *noise)
{
	uint64_t what = below(noise, 400);

	noise->us += below(noise, UINT64_C(1) << below(noise, what % 50 ? 13 : 21));
	if (what == 0)
		miss_events(noise);
	else if (what < 10)
		tend(noise->us);
	else if (what < 160)
		add_absence(noise);
	else
		add_event(noise);
}

static void assert_findings_have_words(void)
{
	assert_int_equal(service_merge(&summary.service, flushed()), 0);
	thread(0);
	judge();
	foreach (finding, &findings) {
		char *text = finding_text(finding, IN_UTC);

		assert_null(strstr(text, "(null)"));
		free(text);
	}
}

/* check_request() adds up the slices of each. */
TEST(any_facts_give_parts_that_add_up_and_are_forgotten_in_the_end)
{
	requests_split = 0;
	for (uint64_t round = 0; round < 128; round++) {
		struct noise noise = { round, .sense = UINT64_C(1) << round % 8 };

		for (uint32_t i = 0; i < ARRAY_SIZE(noise.sockets); i++)
			noise.sockets[i] = i % 2 ? accepted(1 + i / 2) : connected(1 + i / 2);
		for (int i = 0; i < 600; i++)
			add_noise(&noise);
		assert_findings_have_words();
		tend(noise.us + 200000000);
		tend(noise.us + 210000000);
		assert_int_equal(traffic.connections.map.count, 0);
		assert_int_equal(traffic.deferred.count, 0);
		assert_int_equal(traffic.tracks.threads.count, 0);
		assert_int_equal(traffic.tracks.processes.count, 0);
		detach(NULL);
		attach(NULL);
	}
	assert_true(requests_split > 1500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(connections_past_the_limit_are_refused_until_others_go_quiet),
		CASE(a_chain_of_any_length_is_dropped),
		CASE(a_request_is_not_the_backend_of_its_own_call),
		CASE(an_endless_reply_keeps_a_limited_number_of_calls),
		CASE(threads_are_kept_for_an_unanswered_request_only_while_it_is_open),
		CASE(a_wait_that_timers_broke_is_kept_whole_while_its_thread_hangs),
		CASE(what_was_forgotten_of_a_thread_is_unknown_and_no_run),
		CASE(a_busy_thread_gives_up_its_past_before_a_quiet_one),
		CASE(any_facts_give_parts_that_add_up_and_are_forgotten_in_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
