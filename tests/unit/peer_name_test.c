/* The other end of a socket, in words. */
#include <arpa/inet.h>
#include <string.h>

#include "unit/made_up_names.h"
#include "unit/unit.h"

#define CASE cmocka_unit_test

static void assert_named(const char *address, uint16_t port, const char *expected)
{
	struct peer peer = { .port = port };
	struct in6_addr bytes;
	struct peer_text name;

	assert_int_equal(inet_pton(AF_INET6, address, &bytes), 1);
	memcpy(&peer, &bytes, sizeof(bytes));
	name = peer_name(&peer, &made_up_names);
	assert_string_equal(name.text, expected);
}

TEST(an_address_has_its_port_if_that_means_something)
{
	assert_named("::ffff:10.0.3.7", 5432, "10.0.3.7:5432");
	assert_named("::ffff:10.0.3.7", 0, "10.0.3.7");
	assert_named("2001:db8::1", 443, "[2001:db8::1]:443");
	assert_named("2001:db8::1", 0, "2001:db8::1");
	assert_named("::", 0, "other");
}

static const char *path_of(void *path, enum label_kind kind, uint64_t id)
{
	return kind == LABEL_PATH && id == 7 ? path : "";
}

TEST(a_unix_socket_has_its_listener_s_whole_path)
{
	char path[UNIX_PATH_SIZE + 1] = "";
	const struct namer names = { .label = path_of, .labels = path };
	struct peer_text name;

	memset(path, 'p', UNIX_PATH_SIZE);
	name = peer_name(&(struct peer){ { 7 }, .protocol = PROTOCOL_UNIX }, &names);
	assert_string_equal(name.text, path);
	name = peer_name(&(struct peer){ { 8 }, .protocol = PROTOCOL_UNIX }, &names);
	assert_string_equal(name.text, "(Unix socket)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(an_address_has_its_port_if_that_means_something),
		CASE(a_unix_socket_has_its_listener_s_whole_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
