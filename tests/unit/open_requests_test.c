/* Which unanswered bytes are open requests, in a scan three seconds after the attach. */
#include "unit/made_up_traffic.h"

enum {
	SCAN_US = 3000000,
	IN_ITS_LOOP = SOCKET_IS_POLLED | SOCKET_IS_AWAITED | SOCKET_WAS_READ,
};

static struct file_sample sample_of(struct socket_event socket, uint32_t input_ms,
				    unsigned int flags)
{
	return (struct file_sample){ identities[SERVER],    at(SCAN_US),
				     socket.socket,	    socket.tag,
				     socket.peer,	    input_ms,
				     .output_ticks = 60000, .flags = socket.flags | flags };
}

static struct open_requests scan(const struct file_sample *samples, size_t count)
{
	struct service *service = traffic_service(&traffic, &identities[SERVER]);
	const struct file_sample *pointers[8];
	file_samples all = { pointers, count, count };

	for (size_t i = 0; i < count; i++)
		pointers[i] = &samples[i];
	service->open = (struct open_requests){ 0 };
	assert_int_equal(note_suspects(&traffic, &all), 0);
	assert_int_equal(count_open_requests(&traffic, &all), 0);
	return service->open;
}

TEST(bytes_that_were_read_and_left_are_unproven)
{
	const struct file_sample sample = sample_of(accepted(1), 5000, IN_ITS_LOOP);
	const struct open_requests open = scan(&sample, 1);

	assert_int_equal(open.count, 0);
	assert_int_equal(open.unproven, 1);
}

TEST(unread_bytes_are_open_since_their_stamp)
{
	const struct file_sample samples[] = {
		sample_of(accepted(1), 5000, SOCKET_HAS_UNREAD | SOCKET_IS_POLLED),
		sample_of(accepted(2), 20, SOCKET_HAS_UNREAD | SOCKET_IS_POLLED),
	};
	const struct finding *finding;

	assert_int_equal(scan(samples, 2).count, 2);
	finding = sole_finding(FINDING_UNANSWERED);
	assert_int_equal(finding->count, 1);
	assert_int_equal(finding->longest_ns, 5000 * MS);
}

TEST(a_log_that_lies_unread_is_not_open)
{
	const struct file_sample sample =
		sample_of(accepted(1), 5000, SOCKET_HAS_UNREAD | SOCKET_WAS_READ);

	assert_int_equal(scan(&sample, 1).count, 0);
}

TEST(a_request_whose_reader_waits_elsewhere_is_open)
{
	struct socket_event client = accepted(1);
	const struct file_sample sample = sample_of(client, 0, SOCKET_WAS_READ);
	struct open_requests open;

	receives(SERVER, &client, 0, 1000000);
	open = scan(&sample, 1);
	assert_int_equal(open.stuck, 1);
	assert_int_equal(open.oldest_ns, 2000 * MS);
	assert_int_equal(open.reader, SERVER);
}

TEST(a_request_whose_call_is_open_is_open)
{
	struct socket_event client = accepted(1), call = connected(2);
	const struct file_sample samples[] = { sample_of(call, 0, IN_ITS_LOOP),
					       sample_of(client, 0, IN_ITS_LOOP) };

	receives(SERVER, &client, 0, 1000000);
	assert_int_equal(scan(samples, 2).count, 0);
	writes(SERVER, &call, 1000100);
	assert_int_equal(scan(samples, 2).count, 1);
	assert_int_equal(flushed()->calls.items[0].open, 1);
	assert_string_equal(sole_finding(FINDING_UNANSWERED)->peer, "10.0.3.7:5432");
}

TEST(several_former_clients_of_a_silent_service_are_open)
{
	struct file_sample samples[SEVERAL_WAITING];

	for (uint32_t i = 0; i < SEVERAL_WAITING; i++)
		samples[i] = sample_of(accepted(1 + i), 5000, IN_ITS_LOOP | SOCKET_WAS_ANSWERED);
	assert_int_equal(scan(samples, SEVERAL_WAITING - 1).count, 0);
	assert_int_equal(scan(samples, SEVERAL_WAITING).count, SEVERAL_WAITING);
	samples[0].output_ticks = 500;
	assert_int_equal(scan(samples, SEVERAL_WAITING).count, 0);
}

TEST(a_backlog_counts_once_however_many_processes_have_the_listener)
{
	struct file_sample samples[2] = { sample_of(accepted(1), 1500, 0) };

	samples[0].role = FILE_LISTENER;
	samples[0].backlog = 7;
	samples[1] = samples[0];
	samples[1].who = identities[WORKER];
	assert_int_equal(scan(samples, 2).stuck, 7);
}

TEST(a_unix_socket_is_open_from_the_first_scan_that_found_it_waiting)
{
	struct file_sample sample = sample_of(accepted(1), 0, SOCKET_HAS_UNREAD);
	struct open_requests open;

	sample.peer.protocol = PROTOCOL_UNIX;
	assert_int_equal(scan(&sample, 1).count, 0);
	sample.time_ns += 1500 * MS;
	open = scan(&sample, 1);
	assert_int_equal(open.oldest_ns, 1500 * MS);
	assert_true(open.is_older);
}

TEST(while_sockets_are_sampled_it_must_first_stay_silent_while_we_watch)
{
	struct file_sample sample = sample_of(accepted(1), 0, SOCKET_HAS_UNREAD);

	sample.peer.protocol = PROTOCOL_UNIX;
	assert_int_equal(connections_pause(&traffic.connections, sample.time_ns - MS), 0);
	scan(&sample, 1);
	sample.time_ns += 1000 * MS;
	assert_int_equal(scan(&sample, 1).count, 0);
	assert_int_equal(connections_pause(&traffic.connections, sample.time_ns + 500 * MS), 0);
	sample.time_ns += 1000 * MS;
	assert_int_equal(scan(&sample, 1).oldest_ns, 1000 * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(bytes_that_were_read_and_left_are_unproven),
		CASE(unread_bytes_are_open_since_their_stamp),
		CASE(a_log_that_lies_unread_is_not_open),
		CASE(a_request_whose_reader_waits_elsewhere_is_open),
		CASE(a_request_whose_call_is_open_is_open),
		CASE(several_former_clients_of_a_silent_service_are_open),
		CASE(a_backlog_counts_once_however_many_processes_have_the_listener),
		CASE(a_unix_socket_is_open_from_the_first_scan_that_found_it_waiting),
		CASE(while_sockets_are_sampled_it_must_first_stay_silent_while_we_watch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
