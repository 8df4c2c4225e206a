/* Under sampling, a quick request stands for others, and a late reply for itself. */
#include "unit/made_up_traffic.h"

static void pause_at(uint64_t us)
{
	assert_int_equal(connections_pause(&traffic.connections, at(us)), 0);
}

/* A pause of 900 ms, for which 100 ms stand, from two ticks after it. */
static void sample_from(uint64_t us)
{
	pause_at(us - 900000);
	connections_resume(&traffic.connections, at(us));
	sampling_begin(&traffic.connections.sampling, traffic.tracks.unwatched, 102 * MS, MS);
}

static void replies_late(uint32_t tid, struct socket_event socket, uint64_t us, uint32_t waited_us,
			 uint32_t silent_us)
{
	socket.waited_us = waited_us;
	socket.silent_us = silent_us;
	happens(&socket, SOCKET_LATE_REPLY, tid, us, 0);
}

static void answers_at_once(struct socket_event *client, uint64_t us)
{
	receives(SERVER, client, us - 500, us);
	writes(SERVER, client, us + 100);
}

TEST(a_sample_stands_for_its_pause_and_what_follows_for_itself)
{
	struct socket_event client = accepted(1);

	sample_from(1000000);
	answers_at_once(&client, 1010000);
	answers_at_once(&client, 1090000);
	answers_at_once(&client, 1110000);
	assert_int_equal(flushed()->requests.count, 21);
	assert_int_equal(sampling_take_made_up(&traffic.connections.sampling, at(1052000)),
			 450 * MS);
	assert_int_equal(sampling_take_made_up(&traffic.connections.sampling, at(2000000)),
			 450 * MS);
	assert_int_equal(sampling_take_made_up(&traffic.connections.sampling, at(3000000)), 0);
}

TEST(a_late_reply_in_a_pause_is_counted_once_and_split)
{
	pause_at(100000);
	idles(SERVER, 0, 300000, WAKE_BY_PACKET);
	blocks(SERVER, 300100, 499900, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	replies_late(SERVER, accepted(1), 500000, 200000, 0);
	replies_late(SERVER, accepted(1), 500010, 200000, 0); /* at a second device */
	assert_int_equal(flushed()->requests.count, 1);
	assert_int_equal(flushed()->requests.max_ns, 200 * MS);
	assert_int_equal(last_parts[IN_DISK], 199800 * US);
}

TEST(nor_is_one_in_a_sample_multiplied)
{
	struct socket_event client = accepted(1);

	sample_from(1000000);
	receives(SERVER, &client, 0, 1010000);
	writes(SERVER, &client, 1060000);
	replies_late(SERVER, client, 1060001, 50000, 0);
	assert_int_equal(flushed()->requests.count, 1);
}

TEST(a_thread_that_sent_nothing_meanwhile_was_in_a_long_run)
{
	switches[0].kernel_tid = SERVER;
	pause_at(100000);
	replies_late(SERVER, accepted(1), 500000, 200000, 200000);
	flushed();
	assert_int_equal(last_parts[IN_LONG_RUN], 200 * MS);
}

TEST(one_that_went_on_sending_may_only_have_pushed)
{
	switches[0].kernel_tid = SERVER;
	pause_at(100000);
	replies_late(SERVER, accepted(1), 500000, 200000, 0);
	idles(SERVER, 600000, 650000, WAKE_BY_PACKET);
	replies_late(SERVER, accepted(2), 800000, 200000, 0);
	assert_int_equal(flushed()->requests.count, 0);
}

TEST(what_an_idle_thread_pushes_in_a_pause_is_no_request)
{
	pause_at(100000);
	idles(SERVER, 0, 499900, WAKE_BY_TIMER);
	replies_late(SERVER, accepted(1), 500000, 200000, 200000);
	assert_int_equal(flushed()->requests.count, 0);
}

static uint64_t parked_requests_after_one_of(uint64_t us)
{
	struct socket_event first = accepted(1);

	receives(SERVER, &first, 0, 1000);
	blocks(SERVER, 1100, 1000 + us, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	writes(SERVER, &first, 1100 + us);
	pause_at(200000);
	idles(SERVER, 150000, 499900, WAKE_BY_PACKET);
	replies_late(SERVER, accepted(2), 500000, 200000, 200000);
	return flushed()->requests.count - 1;
}

TEST(a_slow_request_that_was_watched_vouches_for_a_like_one)
{
	assert_int_equal(parked_requests_after_one_of(100000), 1);
}

TEST(but_not_for_a_far_longer_one)
{
	assert_int_equal(parked_requests_after_one_of(20000), 0);
}

TEST(a_stall_of_many_unix_clients_is_not_multiplied)
{
	struct socket_event clients[2] = { accepted(1), accepted(2) };

	sample_from(1000000);
	idles(SERVER, 1003000, 1010000, WAKE_BY_PACKET);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		clients[i].peer.protocol = PROTOCOL_UNIX;
		arrives(&clients[i], 1010000 + i);
	}
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		reads(SERVER, &clients[i], 1060000 + 100 * i);
		writes(SERVER, &clients[i], 1060010 + 100 * i);
		if (!i)
			replies_late(SERVER, clients[i], 1060011, 50000, 50000);
	}
	assert_int_equal(flushed()->requests.count, 2);
}

static uint64_t unix_requests_if_woken(uint64_t us, uint32_t waker)
{
	struct socket_event client = accepted(1);

	client.peer.protocol = PROTOCOL_UNIX;
	pause_at(100000);
	blocks(SERVER, 0, us, ACTIVITY_POLL, .object = OBJECT_LISTENER,
	       .source = waker ? WAKE_BY_THREAD : WAKE_BY_TIMER, .waker_tid = waker);
	blocks(SERVER, us + 10, 499990, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	replies_late(SERVER, client, 500000, 200000, 0);
	return flushed()->requests.count;
}

TEST(a_unix_client_that_woke_the_server_as_it_fell_asleep_had_asked)
{
	assert_int_equal(unix_requests_if_woken(299990, BACKEND), 1);
}

TEST(one_that_was_asleep_before_the_server_woke_had_not)
{
	assert_int_equal(unix_requests_if_woken(350000, BACKEND), 0);
}

TEST(nor_had_one_whose_server_woke_by_itself)
{
	assert_int_equal(unix_requests_if_woken(299990, 0), 0);
}

static uint64_t unix_requests_if_never_idle(unsigned int flags)
{
	struct socket_event client = accepted(1);

	client.peer.protocol = PROTOCOL_UNIX;
	client.flags |= flags;
	pause_at(100000);
	blocks(SERVER, 299900, 300010, ACTIVITY_WAITING);
	blocks(SERVER, 300020, 499990, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	replies_late(SERVER, client, 500000, 200000, 0);
	return flushed()->requests.count;
}

TEST(a_request_that_lay_in_the_socket_needs_no_wakeup)
{
	assert_int_equal(unix_requests_if_never_idle(SOCKET_IS_UNANSWERED), 1);
}

TEST(without_either_it_was_a_push)
{
	assert_int_equal(unix_requests_if_never_idle(0), 0);
}

/* It came 40 ms before the pause ended, and is answered 10 ms after. */
static struct socket_event unix_request_that_a_scan_saw_at(uint64_t us)
{
	struct socket_event client = accepted(1);
	struct connection *connection;

	client.peer.protocol = PROTOCOL_UNIX;
	sample_from(1000000);
	assert_int_equal(connections_add(&traffic.connections, &client, &connection), 0);
	connection->suspected_ns = at(us);
	blocks(SERVER, 900000, 959990, ACTIVITY_POLL, .object = OBJECT_LISTENER,
	       .source = WAKE_BY_THREAD, .waker_tid = BACKEND);
	blocks(SERVER, 960010, 1009990, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	writes(SERVER, &client, 1010000);
	return client;
}

TEST(a_scan_that_saw_a_unix_request_late_does_not_shorten_it)
{
	replies_late(SERVER, unix_request_that_a_scan_saw_at(1005000), 1010000, 50000, 0);
	assert_int_equal(flushed()->requests.count, 1);
	assert_int_equal(flushed()->requests.max_ns, 50 * MS);
	assert_int_equal(last_parts[IN_DISK], 49980 * US);
}

TEST(a_scan_from_after_the_reply_starts_no_request)
{
	unix_request_that_a_scan_saw_at(1011000);
	assert_int_equal(flushed()->requests.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_sample_stands_for_its_pause_and_what_follows_for_itself),
		CASE(a_late_reply_in_a_pause_is_counted_once_and_split),
		CASE(nor_is_one_in_a_sample_multiplied),
		CASE(a_thread_that_sent_nothing_meanwhile_was_in_a_long_run),
		CASE(one_that_went_on_sending_may_only_have_pushed),
		CASE(what_an_idle_thread_pushes_in_a_pause_is_no_request),
		CASE(a_slow_request_that_was_watched_vouches_for_a_like_one),
		CASE(but_not_for_a_far_longer_one),
		CASE(a_stall_of_many_unix_clients_is_not_multiplied),
		CASE(a_unix_client_that_woke_the_server_as_it_fell_asleep_had_asked),
		CASE(one_that_was_asleep_before_the_server_woke_had_not),
		CASE(nor_had_one_whose_server_woke_by_itself),
		CASE(a_request_that_lay_in_the_socket_needs_no_wakeup),
		CASE(without_either_it_was_a_push),
		CASE(a_scan_that_saw_a_unix_request_late_does_not_shorten_it),
		CASE(a_scan_from_after_the_reply_starts_no_request),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
