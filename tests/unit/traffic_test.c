/* Which turns of bytes are requests, and where their time goes. */
#include "unit/made_up_traffic.h"

static void assert_requests(uint64_t count, uint64_t max_us)
{
	assert_int_equal(flushed()->requests.count, count);
	assert_int_equal(flushed()->requests.max_ns, max_us * US);
}

static void assert_part(unsigned int part, uint64_t us)
{
	assert_int_equal(last_parts[part], us * US);
}

TEST(a_request_runs_from_its_arrival_to_its_reply)
{
	struct socket_event client = accepted(1);

	blocks(SERVER, 0, 1000, ACTIVITY_POLL, .object = OBJECT_LISTENER, .source = WAKE_BY_PACKET,
	       .back_ns = at(1020));
	arrives(&client, 1000);
	reads(SERVER, &client, 1050);
	writes(SERVER, &client, 1300);
	assert_requests(1, 300);
	assert_part(CAUSE_IDLE, 20);
	assert_part(IN_WORK, 280);
	assert_int_equal(flushed()->workers, 1);
}

TEST(a_reply_ends_with_its_last_write_before_a_silence)
{
	struct socket_event client = accepted(1);

	receives(SERVER, &client, 0, 1000);
	writes(SERVER, &client, 1300);
	writes(SERVER, &client, 1500);
	writes(SERVER, &client, 4000);
	writes(SERVER, &client, 1100000);
	assert_requests(1, 3000);
	assert_part(IN_WORK, 3000);
}

TEST(a_close_without_a_reply_is_no_request)
{
	struct socket_event client = accepted(1);

	receives(SERVER, &client, 0, 1000);
	happens(&client, SOCKET_CLOSED, SERVER, 1300, 0);
	assert_requests(0, 0);
	assert_null(connections_find(&traffic.connections, client.socket, 1, true)->exchange);
}

TEST(what_a_server_says_first_is_no_request)
{
	struct socket_event client = accepted(1);

	writes(SERVER, &client, 100);
	assert_requests(0, 0);
	receives(SERVER, &client, 200, 5000);
	writes(SERVER, &client, 5300);
	assert_requests(1, 300);
}

TEST(of_a_stream_only_the_time_that_bytes_lie_unread_is_measured)
{
	struct socket_event client = accepted(1);

	writes(SERVER, &client, 100);
	for (uint64_t us = 5000; us <= 50000; us += 5000)
		receives(SERVER, &client, us - 4000, us);
	writes(SERVER, &client, 50300);
	assert_requests(0, 0);
	assert_int_equal(flushed()->streams, 1);
	assert_int_equal(flushed()->unread.count, 10 - STREAM_DOUBTS);
	assert_int_equal(flushed()->unread.max_ns, 50 * US);
}

/* Bytes follow a reply at once, and half a second later the idle server writes. */
static void writes_late(struct socket_event *client)
{
	receives(SERVER, client, 2000, 50000);
	writes(SERVER, client, 50300);
	receives(SERVER, client, 50350, 50400);
	idles(SERVER, 50500, 550000, WAKE_BY_TIMER);
	writes(SERVER, client, 550400);
}

TEST(a_push_after_an_acknowledgement_is_no_request)
{
	struct socket_event client = accepted(1);

	receives(SERVER, &client, 0, 1000);
	writes(SERVER, &client, 1300);
	receives(SERVER, &client, 1350, 1400);
	writes_late(&client);
	assert_requests(2, 300);
	assert_int_equal(flushed()->doubtful, 1);
}

TEST(a_late_write_is_a_reply_where_all_bytes_have_had_one)
{
	struct socket_event client = accepted(1);

	writes_late(&client);
	assert_requests(2, 500000);
	assert_part(IN_INTERNAL, 499500);
}

TEST(a_call_leads_on_to_what_held_its_backend_up)
{
	struct socket_event client = accepted(1), call = connected(2), served = accepted(2);
	const struct finding *finding;
	const struct peer_calls *calls;

	receives(SERVER, &client, 0, 1000);
	writes(SERVER, &call, 1100);
	receives(BACKEND, &served, 0, 1110);
	blocks(BACKEND, 1200, 61000, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	writes(BACKEND, &served, 61090);
	happens(&call, SOCKET_ARRIVED, BACKEND, 61100, 0);
	blocks(SERVER, 1120, 61100, ACTIVITY_POLL, .argument = 9, .source = WAKE_BY_PACKET);
	reads(SERVER, &call, 61150);
	writes(SERVER, &client, 61400);
	assert_requests(1, 60400);
	calls = flushed()->calls.items;
	assert_int_equal(calls->latencies.count, 1);
	assert_int_equal(calls->sum_ns, 60 * MS);
	assert_int_equal(calls->backend.tid, BACKEND);
	finding = sole_finding(FINDING_BACKEND);
	assert_int_equal(finding->longest_ns, 60 * MS);
	assert_string_equal(finding->peer, "10.0.3.7:5432");
	assert_int_equal(finding->chain_length, 1);
	assert_int_equal(finding->chain[0].who.tid, BACKEND);
	assert_int_equal(finding->chain[0].activity, ACTIVITY_DISK);
	assert_int_equal(finding->chain[0].who.ns, 59800 * US);
}

TEST(a_reply_that_nagle_s_rule_holds_ends_when_it_leaves)
{
	struct socket_event client = accepted(1);

	receives(SERVER, &client, 0, 1000);
	writes(SERVER, &client, 1300);
	happens(&client, SOCKET_HELD, SERVER, 1350, SOCKET_HAS_UNSENT | SOCKET_HEEDS_NAGLE);
	writes(IN_INTERRUPT, &client, 41350);
	assert_requests(1, 40350);
	assert_part(IN_NETWORK, 40000);
	assert_int_equal(sole_finding(FINDING_NETWORK)->hold_reason, HOLD_NAGLE);
}

TEST(a_reply_that_is_sent_again_ends_with_the_last_try)
{
	struct socket_event client = accepted(1);

	receives(SERVER, &client, 0, 1000);
	writes(SERVER, &client, 1300);
	client.retransmits++;
	writes(IN_INTERRUPT, &client, 201300);
	assert_requests(1, 200300);
	assert_part(IN_NETWORK, 200000);
	assert_int_equal(sole_finding(FINDING_NETWORK)->hold_reason, HOLD_RETRANSMISSION);
}

TEST(a_lock_comes_with_what_its_holder_did)
{
	struct socket_event client = accepted(1);
	const struct finding *finding;

	receives(SERVER, &client, 0, 1000);
	blocks(WORKER, 500, 81000, ACTIVITY_TIMER, .source = WAKE_BY_TIMER);
	blocks(SERVER, 1100, 81100, ACTIVITY_LOCK, .object = OBJECT_MUTEX, .source = WAKE_BY_THREAD,
	       .waker_tid = WORKER);
	writes(SERVER, &client, 81300);
	finding = sole_finding(FINDING_BLOCKED);
	assert_part(IN_LOCK, 80000);
	assert_int_equal(finding->chain_length, 1);
	assert_int_equal(finding->chain[0].who.tid, WORKER);
	assert_int_equal(finding->chain[0].activity, ACTIVITY_TIMER);
	assert_int_equal(finding->chain[0].who.ns, 79900 * US);
}

/* The slowest are slower still for a disk, so the long wait for the lock is in no group. */
TEST(a_lock_that_one_request_felt_names_the_holder_of_that_one)
{
	struct socket_event client = accepted(1);
	uint64_t us = 1000, idle_us = 0;

	for (int i = 0; i < 100; i++) {
		uint64_t lock_us = i == 50 ? 90000 : 10, disk_us = i < 12 ? 150000 : 10;

		receives(SERVER, &client, idle_us, us);
		blocks(SERVER, us + 100, us + 100 + lock_us, ACTIVITY_LOCK, .object = OBJECT_MUTEX,
		       .source = WAKE_BY_THREAD, .waker_tid = i == 50 ? WORKER : BACKEND);
		us += 200 + lock_us;
		blocks(SERVER, us, us + disk_us, ACTIVITY_DISK, .source = WAKE_BY_DISK);
		writes(SERVER, &client, us += disk_us + 100);
		idle_us = us + 10;
		us += 2000;
	}
	assert_int_equal(service_merge(&summary.service, flushed()), 0);
	thread(0)->who = identities[SERVER];
	judge();
	assert_int_equal(findings.count, 2);
	assert_int_equal(findings.items[1].kind, FINDING_BLOCKED);
	assert_int_equal(findings.items[1].chain[0].who.tid, WORKER);
}

TEST(a_holder_that_waits_for_a_child_is_still_the_holder)
{
	struct socket_event client = accepted(1);
	const struct finding *finding;

	receives(SERVER, &client, 0, 1000);
	blocks(BACKEND, 600, 80900, ACTIVITY_TIMER, .source = WAKE_BY_TIMER);
	blocks(WORKER, 500, 81000, ACTIVITY_OTHER, .source = WAKE_BY_THREAD, .waker_tid = BACKEND);
	blocks(SERVER, 1100, 81100, ACTIVITY_LOCK, .object = OBJECT_MUTEX, .source = WAKE_BY_THREAD,
	       .waker_tid = WORKER);
	writes(SERVER, &client, 81300);
	finding = sole_finding(FINDING_BLOCKED);
	assert_int_equal(finding->chain_length, 2);
	assert_int_equal(finding->chain[0].who.tid, WORKER);
	assert_int_equal(finding->chain[0].activity, ACTIVITY_OTHER);
	assert_int_equal(finding->chain[1].who.tid, BACKEND);
}

TEST(a_wait_for_a_child_is_a_call_and_no_lock)
{
	struct socket_event client = accepted(1);
	const struct finding *finding;

	receives(SERVER, &client, 0, 1000);
	blocks(BACKEND, 1100, 1100, ACTIVITY_OTHER, .source = WAKE_BY_SPAWN, .waker_tid = SERVER);
	blocks(BACKEND, 30000, 80000, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	blocks(SERVER, 9000, 81000, ACTIVITY_OTHER, .source = WAKE_BY_THREAD, .waker_tid = BACKEND);
	writes(SERVER, &client, 81300);
	finding = sole_finding(FINDING_BACKEND);
	assert_part(IN_BACKEND, 72000);
	assert_string_equal(finding->peer, HELPER_PEER);
	assert_int_equal(finding->chain[0].who.tid, BACKEND);
	assert_int_equal(finding->chain[0].activity, ACTIVITY_DISK);
}

/* As Python's interpreter lock: a wait times out, and asks the holder to let go. */
TEST(a_polled_lock_that_is_had_without_a_wakeup_is_no_work_of_its_holder)
{
	struct socket_event client = accepted(1);

	receives(SERVER, &client, 0, 1000);
	blocks(SERVER, 1100, 6100, ACTIVITY_LOCK, .object = OBJECT_CONDITION,
	       .source = WAKE_BY_TIMER);
	blocks(SERVER, 6110, 6120, ACTIVITY_LOCK, .object = OBJECT_CONDITION,
	       .source = WAKE_BY_THREAD, .waker_tid = WORKER);
	blocks(WORKER, 6130, 6700, ACTIVITY_LOCK, .object = OBJECT_CONDITION,
	       .source = WAKE_BY_THREAD, .waker_tid = SERVER);
	blocks(SERVER, 7000, 12000, ACTIVITY_LOCK, .object = OBJECT_CONDITION,
	       .source = WAKE_BY_TIMER);
	writes(SERVER, &client, 12100);
	assert_requests(1, 11100);
	assert_part(IN_LOCK, 10010);
	assert_part(IN_WORK, 1090);
}

static void gets_the_cpu(uint32_t tid, uint64_t us)
{
	switches[cpu_log.counts[LOG_SWITCHES]++] =
		(struct switch_entry){ at(us), tid, .thread = tid };
}

TEST(a_long_run_that_no_cpu_shows_is_unknown)
{
	struct socket_event client = accepted(1);

	idles(SERVER, 0, 500, WAKE_BY_TIMER);
	arrives(&client, 1000);
	reads(SERVER, &client, 100500);
	writes(SERVER, &client, 100600);
	client.step = SOCKET_CLOSED;
	client.time_ns = at(100700);
	assert_int_equal(connections_take(&traffic.connections, &client), 0);
	assert_int_equal(traffic_flush(&traffic), 0);
	assert_part(IN_UNKNOWN, 99500);
}

TEST(requests_behind_one_long_run_are_one_incident)
{
	struct socket_event first = accepted(1), second = accepted(2);
	const struct finding *finding;

	idles(SERVER, 0, 500, WAKE_BY_TIMER);
	gets_the_cpu(SERVER, 500);
	arrives(&first, 1000);
	arrives(&second, 2000);
	reads(SERVER, &first, 100500);
	writes(SERVER, &first, 100600);
	reads(SERVER, &second, 100700);
	writes(SERVER, &second, 100800);
	finding = sole_finding(FINDING_LONG_RUN);
	assert_part(IN_LONG_RUN, 98500);
	assert_part(IN_QUEUE, 200);
	assert_int_equal(finding->thread.tid, SERVER);
	assert_int_equal(finding->longest_ns, 100 * MS);
	assert_int_equal(finding->count, 1);
}

TEST(a_pause_comes_before_the_state_of_the_request_s_own_thread)
{
	struct socket_event client = accepted(1);
	const struct finding *finding;

	receives(SERVER, &client, 0, 1000);
	blocks(WORKER, 2000, 92000, ACTIVITY_LOCK, .source = WAKE_BY_BROADCAST,
	       .waker_tid = HELPER);
	blocks(SERVER, 1100, 93000, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	writes(SERVER, &client, 93100);
	finding = sole_finding(FINDING_PAUSE);
	assert_part(IN_PAUSE, 90000);
	assert_part(IN_DISK, 1900);
	assert_int_equal(finding->thread.tid, HELPER);
}

TEST(a_thread_that_turns_out_to_serve_requests_made_no_pause)
{
	struct socket_event client = accepted(1), other = accepted(2);

	receives(SERVER, &client, 0, 1000);
	blocks(WORKER, 2000, 92000, ACTIVITY_LOCK, .source = WAKE_BY_BROADCAST,
	       .waker_tid = HELPER);
	blocks(SERVER, 1100, 93000, ACTIVITY_LOCK, .object = OBJECT_CONDITION,
	       .source = WAKE_BY_THREAD, .waker_tid = HELPER);
	receives(HELPER, &other, 93010, 93020);
	writes(SERVER, &client, 93100);
	flushed();
	assert_part(IN_PAUSE, 0);
	assert_part(IN_LOCK, 91900);
}

TEST(a_lock_whose_holder_waits_for_the_runtime_is_part_of_its_pause)
{
	struct socket_event client = accepted(1);

	strcpy(identities[HELPER].comm, "VM Thread");
	strcpy(identities[WORKER].comm, "compiler");
	receives(SERVER, &client, 0, 1000);
	blocks(WORKER, 900, 301000, ACTIVITY_LOCK, .object = OBJECT_CONDITION,
	       .source = WAKE_BY_THREAD, .waker_tid = HELPER);
	blocks(SERVER, 1100, 301100, ACTIVITY_LOCK, .object = OBJECT_MUTEX,
	       .source = WAKE_BY_THREAD, .waker_tid = WORKER);
	writes(SERVER, &client, 301200);
	assert_int_equal(sole_finding(FINDING_PAUSE)->thread.tid, HELPER);
	assert_part(IN_LOCK, 0);
}

TEST(a_holder_s_moment_with_another_thread_is_no_link)
{
	struct socket_event client = accepted(1);
	const struct finding *finding;

	strcpy(identities[HELPER].comm, "compiler");
	receives(SERVER, &client, 0, 1000);
	blocks(HELPER, 100, 80000, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	blocks(WORKER, 500, 80500, ACTIVITY_TIMER, .source = WAKE_BY_TIMER);
	blocks(WORKER, 80900, 81000, ACTIVITY_LOCK, .object = OBJECT_MUTEX,
	       .source = WAKE_BY_THREAD, .waker_tid = HELPER);
	blocks(SERVER, 1100, 81100, ACTIVITY_LOCK, .object = OBJECT_MUTEX, .source = WAKE_BY_THREAD,
	       .waker_tid = WORKER);
	writes(SERVER, &client, 81300);
	finding = sole_finding(FINDING_BLOCKED);
	assert_int_equal(finding->chain_length, 1);
	assert_int_equal(finding->chain[0].activity, ACTIVITY_TIMER);
}

TEST(a_request_from_before_the_attach_starts_at_its_socket_s_stamp)
{
	struct socket_event client = accepted(1);

	blocks(SERVER, 0, 29900, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	client.ticks = 80;
	happens(&client, SOCKET_SENT, SERVER, 30000, SOCKET_IS_UNANSWERED);
	assert_requests(1, 80000);
	assert_part(IN_DISK, 29900);
	assert_part(IN_UNKNOWN, 50000);
	assert_int_equal(sole_finding(FINDING_DISK)->request_ns, 29900 * US);
}

TEST(a_stamp_alone_makes_no_request)
{
	struct socket_event client = accepted(1);

	idles(SERVER, 0, 29900, WAKE_BY_TIMER);
	client.ticks = 80;
	happens(&client, SOCKET_SENT, SERVER, 30000, SOCKET_IS_UNANSWERED);
	assert_requests(0, 0);
	assert_int_equal(flushed()->doubtful, 1);
}

/* It has been answered often enough to be trusted. From 100 ms on, sockets are not watched. */
static struct socket_event unix_client_before_a_pause(void)
{
	struct socket_event client = accepted(1);

	client.peer.protocol = PROTOCOL_UNIX;
	for (uint64_t us = 1000; us < 38000; us += 2000) {
		receives(SERVER, &client, us - 500, us);
		writes(SERVER, &client, us + 100);
	}
	assert_int_equal(connections_pause(&traffic.connections, at(100000)), 0);
	return client;
}

static void scan_finds(const struct socket_event *client, uint64_t us, unsigned int flags)
{
	const struct file_sample sample = { .who = identities[SERVER],
					    .time_ns = at(us),
					    .socket = client->socket,
					    .tag = client->tag,
					    .peer = client->peer,
					    .role = FILE_CONNECTION,
					    .flags = client->flags | flags };
	const struct file_sample *pointer = &sample;

	assert_int_equal(note_suspects(&traffic, &(file_samples){ &pointer, 1, 1 }), 0);
}

TEST(a_busy_unix_connection_that_a_scan_caught_in_a_pause_has_no_long_request)
{
	struct socket_event client = unix_client_before_a_pause();

	scan_finds(&client, 200000, SOCKET_HAS_UNREAD);
	connections_resume(&traffic.connections, at(900000));
	reads(SERVER, &client, 900010);
	writes(SERVER, &client, 900200);
	assert_requests(20, 200);
}

TEST(nor_has_one_whose_thread_took_new_input_in_a_later_pause)
{
	struct socket_event client = unix_client_before_a_pause();

	scan_finds(&client, 200000, SOCKET_HAS_UNREAD);
	assert_int_equal(connections_pause(&traffic.connections, at(400000)), 0);
	blocks(SERVER, 500000, 880000, ACTIVITY_POLL, .object = OBJECT_LISTENER,
	       .source = WAKE_BY_THREAD, .waker_tid = BACKEND);
	blocks(SERVER, 880100, 910000, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	connections_resume(&traffic.connections, at(900000));
	writes(SERVER, &client, 910100);
	assert_requests(20, 30000);
}

TEST(a_unix_request_that_is_held_up_from_a_pause_on_keeps_its_length)
{
	struct socket_event client = unix_client_before_a_pause();

	blocks(SERVER, 500000, 599900, ACTIVITY_POLL, .object = OBJECT_LISTENER,
	       .source = WAKE_BY_THREAD, .waker_tid = BACKEND);
	blocks(SERVER, 600000, 950000, ACTIVITY_DISK, .source = WAKE_BY_DISK);
	connections_resume(&traffic.connections, at(900000));
	writes(SERVER, &client, 950100);
	assert_requests(20, 350100);
	assert_part(IN_DISK, 350000);
}

TEST(what_an_idle_thread_pushes_after_a_pause_is_no_request)
{
	struct socket_event client = unix_client_before_a_pause();

	idles(SERVER, 600000, 950000, WAKE_BY_TIMER);
	connections_resume(&traffic.connections, at(900000));
	writes(SERVER, &client, 950100);
	assert_requests(19, 100);
}

/* Each takes 5 ms, and the next leaves as its answer is read. Returns when that would be. */
static uint64_t calls_in_turn(struct socket_event *backend, uint64_t us, int count)
{
	for (; count--; us += 5200) {
		writes(SERVER, backend, us);
		receives(SERVER, backend, us + 20, us + 5000);
	}
	return us;
}

TEST(a_request_that_takes_another_s_series_of_calls_is_not_internal)
{
	struct socket_event first = accepted(1), second = accepted(2), backend = connected(3);

	receives(SERVER, &first, 0, 1000);
	receives(SERVER, &second, 1100, 100000);
	writes(SERVER, &first, calls_in_turn(&backend, 100100, 3));
	flushed();
	assert_part(IN_INTERNAL, 0);
	assert_in_range(last_parts[IN_BACKEND], 113000 * US, 114700 * US);
}

/* The first request's series, if it has `own_calls`, overlaps two calls of the second's. */
static void overlap_briefly(int own_calls)
{
	struct socket_event first = accepted(1), second = accepted(2);
	struct socket_event ours = connected(3), theirs = connected(4);
	uint64_t us;

	theirs.peer = ours.peer;
	receives(SERVER, &first, 0, 1000);
	us = calls_in_turn(&ours, 105100 - 5200 * own_calls, own_calls);
	writes(SERVER, &ours, us);
	receives(SERVER, &second, us + 3000, us + 3100);
	writes(SERVER, &theirs, us + 3200);
	receives(SERVER, &ours, us + 20, us + 5000);
	receives(SERVER, &theirs, us + 3220, us + 8200);
	writes(SERVER, &first, calls_in_turn(&theirs, us + 8400, 1));
	flushed();
}

TEST(nor_is_one_that_takes_only_the_first_two_calls_of_another_s)
{
	overlap_briefly(20);
	assert_part(IN_INTERNAL, 0);
	assert_in_range(last_parts[IN_BACKEND], 110000 * US, 118000 * US);
}

TEST(but_without_a_series_of_its_own_its_wait_is_not_put_down_to_the_backend)
{
	overlap_briefly(0);
	assert_in_range(last_parts[IN_BACKEND], 9000 * US, 16000 * US);
}

static void look_away(uint64_t from_us, uint64_t to_us)
{
	assert_int_equal(connections_pause(&traffic.connections, at(from_us)), 0);
	connections_resume(&traffic.connections, at(to_us));
}

TEST(a_call_that_left_in_a_pause_is_counted_from_its_socket_s_stamp)
{
	struct socket_event backend = connected(2);
	const struct peer_calls *calls;

	look_away(100000, 900000);
	backend.ticks = 300;
	arrives(&backend, 950000);
	reads(SERVER, &backend, 950050);
	calls = service_calls((struct service *)flushed(), &backend.peer);
	assert_int_equal(calls->latencies.count, 1);
	assert_int_equal(calls->sum_ns, 299500 * US);
}

static uint64_t calls_on(const struct socket_event *socket)
{
	return service_calls((struct service *)flushed(), &socket->peer)->latencies.count;
}

TEST(what_a_peer_pushes_long_after_a_pause_is_no_call)
{
	struct socket_event backend = connected(2);

	look_away(100000, 900000);
	backend.ticks = 60000;
	arrives(&backend, 60500000);
	reads(SERVER, &backend, 60500050);
	assert_int_equal(calls_on(&backend), 0);
}

TEST(a_call_that_spans_pauses_counts_if_a_scan_saw_it_waiting)
{
	struct socket_event backend = connected(2);

	look_away(100000, 900000);
	scan_finds(&backend, 3000000, SOCKET_AWAITS_ANSWER | SOCKET_WAS_ANSWERED);
	look_away(3100000, 3450000);
	backend.ticks = 3000;
	arrives(&backend, 3500000);
	reads(SERVER, &backend, 3500050);
	assert_int_equal(calls_on(&backend), 1);
}

TEST(a_push_to_a_subscriber_on_a_unix_socket_is_no_call)
{
	struct socket_event backend = connected(2);

	backend.peer.protocol = PROTOCOL_UNIX;
	writes(SERVER, &backend, 1000);
	arrives(&backend, 1100);
	reads(SERVER, &backend, 1200);
	look_away(100000, 900000);
	blocks(SERVER, 500000, 950010, ACTIVITY_POLL, .source = WAKE_BY_THREAD,
	       .waker_tid = BACKEND);
	arrives(&backend, 950000);
	reads(SERVER, &backend, 950050);
	assert_int_equal(calls_on(&backend), 1);
}

TEST(nor_is_a_push_after_a_sleep_a_request)
{
	struct socket_event client = unix_client_before_a_pause();

	blocks(SERVER, 600000, 950000, ACTIVITY_TIMER, .source = WAKE_BY_TIMER);
	connections_resume(&traffic.connections, at(900000));
	writes(SERVER, &client, 950100);
	assert_requests(19, 100);
}

TEST(a_thread_that_never_rests_through_a_pause_made_no_long_run)
{
	struct socket_event client = accepted(1);

	look_away(100000, 900000);
	gets_the_cpu(SERVER, 0);
	client.ticks = 60;
	reads(SERVER, &client, 901000);
	writes(SERVER, &client, 902000);
	assert_requests(1, 61000);
	assert_part(IN_QUEUE, 60000);
}

TEST(a_reply_that_left_in_a_pause_and_is_sent_again_is_held_by_the_network)
{
	struct socket_event client = accepted(1);

	receives(SERVER, &client, 0, 1000);
	writes(SERVER, &client, 1100);
	look_away(100000, 900000);
	client.ticks = 204;
	client.retransmits = 1;
	happens(&client, SOCKET_SENT, IN_INTERRUPT, 950000, SOCKET_BY_TIMER);
	assert_requests(2, 204000);
	assert_part(IN_NETWORK, 200000);
}

TEST(a_worker_that_was_busy_when_a_request_came_in_a_pause_let_it_queue)
{
	struct socket_event client = accepted(1);

	look_away(100000, 900000);
	for (uint64_t us = 700000; us < 920000; us += 20100)
		blocks(SERVER, us, us + 20000, ACTIVITY_TIMER, .source = WAKE_BY_TIMER);
	client.ticks = 200;
	happens(&client, SOCKET_SENT, SERVER, 921100, SOCKET_IS_UNANSWERED);
	assert_requests(1, 200000);
	assert_part(IN_TIMER, 40000);
}

/* The reader's own call is never read, and lies within the one that the reply waited for. */
TEST(calls_that_overlap_count_no_time_twice)
{
	struct socket_event client = accepted(1), late = connected(2), early = connected(3);

	receives(SERVER, &client, 0, 1000);
	writes(WORKER, &early, 1100);
	writes(SERVER, &late, 2900);
	arrives(&late, 2950);
	arrives(&early, 3000);
	reads(WORKER, &early, 3010);
	writes(WORKER, &client, 3020);
	assert_requests(1, 2020);
	assert_part(IN_BACKEND, 1900);
	assert_part(IN_WORK, 120);
}

TEST(a_wakeup_that_is_stamped_after_the_return_counts_nothing_twice)
{
	struct socket_event client = accepted(1);
	const struct absence absence = { at(1900),	   at(1950),
					 at(1100),	   .kernel_tid = SERVER,
					 .thread = SERVER, .activity = ACTIVITY_DISK };

	receives(SERVER, &client, 0, 1000);
	assert_int_equal(tracks_add_absence(&traffic.tracks, &absence), 0);
	writes(SERVER, &client, 2000);
	assert_requests(1, 1000);
	assert_int_equal(tracks_find(&traffic.tracks, SERVER)->absences.items[1].woken_ns,
			 at(1100));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_request_runs_from_its_arrival_to_its_reply),
		CASE(a_reply_ends_with_its_last_write_before_a_silence),
		CASE(a_close_without_a_reply_is_no_request),
		CASE(what_a_server_says_first_is_no_request),
		CASE(of_a_stream_only_the_time_that_bytes_lie_unread_is_measured),
		CASE(a_push_after_an_acknowledgement_is_no_request),
		CASE(a_late_write_is_a_reply_where_all_bytes_have_had_one),
		CASE(a_call_leads_on_to_what_held_its_backend_up),
		CASE(a_reply_that_nagle_s_rule_holds_ends_when_it_leaves),
		CASE(a_reply_that_is_sent_again_ends_with_the_last_try),
		CASE(a_lock_comes_with_what_its_holder_did),
		CASE(a_wait_for_a_child_is_a_call_and_no_lock),
		CASE(a_lock_that_one_request_felt_names_the_holder_of_that_one),
		CASE(a_holder_that_waits_for_a_child_is_still_the_holder),
		CASE(a_polled_lock_that_is_had_without_a_wakeup_is_no_work_of_its_holder),
		CASE(a_long_run_that_no_cpu_shows_is_unknown),
		CASE(requests_behind_one_long_run_are_one_incident),
		CASE(a_pause_comes_before_the_state_of_the_request_s_own_thread),
		CASE(a_thread_that_turns_out_to_serve_requests_made_no_pause),
		CASE(a_lock_whose_holder_waits_for_the_runtime_is_part_of_its_pause),
		CASE(a_holder_s_moment_with_another_thread_is_no_link),
		CASE(a_request_from_before_the_attach_starts_at_its_socket_s_stamp),
		CASE(a_stamp_alone_makes_no_request),
		CASE(a_busy_unix_connection_that_a_scan_caught_in_a_pause_has_no_long_request),
		CASE(nor_has_one_whose_thread_took_new_input_in_a_later_pause),
		CASE(a_unix_request_that_is_held_up_from_a_pause_on_keeps_its_length),
		CASE(what_an_idle_thread_pushes_after_a_pause_is_no_request),
		CASE(a_call_that_left_in_a_pause_is_counted_from_its_socket_s_stamp),
		CASE(a_request_that_takes_another_s_series_of_calls_is_not_internal),
		CASE(nor_is_one_that_takes_only_the_first_two_calls_of_another_s),
		CASE(but_without_a_series_of_its_own_its_wait_is_not_put_down_to_the_backend),
		CASE(what_a_peer_pushes_long_after_a_pause_is_no_call),
		CASE(a_call_that_spans_pauses_counts_if_a_scan_saw_it_waiting),
		CASE(a_push_to_a_subscriber_on_a_unix_socket_is_no_call),
		CASE(nor_is_a_push_after_a_sleep_a_request),
		CASE(a_thread_that_never_rests_through_a_pause_made_no_long_run),
		CASE(a_reply_that_left_in_a_pause_and_is_sent_again_is_held_by_the_network),
		CASE(a_worker_that_was_busy_when_a_request_came_in_a_pause_let_it_queue),
		CASE(calls_that_overlap_count_no_time_twice),
		CASE(a_wakeup_that_is_stamped_after_the_return_counts_nothing_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
