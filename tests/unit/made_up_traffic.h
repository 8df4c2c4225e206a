/* Made-up absences and socket events. Times are in microseconds from the attach. */
#pragma once

#include "explain/open_requests.h"
#include "unit/made_up_facts.h"

#define US NS_PER_US

/* The first three are threads of one process. A thread's index is its tid. */
enum {
	IN_INTERRUPT,
	SERVER,
	WORKER,
	HELPER,
	BACKEND,
	THREADS = 8,
};

static struct cpu_log cpu_log;
static struct switch_entry switches[8];
static struct interrupt_entry interrupts[8];
static struct identity identities[THREADS];
static const struct logs logs = {
	&cpu_log, 1, switches, interrupts, .lengths = { 8, 8, 1 }, identities, THREADS,
};
static struct traffic traffic;

/* By part, the time of the request that was counted last. */
static uint64_t last_parts[PARTS];
static uint64_t requests_split;

static inline uint64_t at(uint64_t us)
{
	return START_NS + us * US;
}

static inline int check_request(const struct ended_request *request, void *context)
{
	uint64_t left_ns = span_length(exchange_span(request->exchange));

	(void)context;
	memset(last_parts, 0, sizeof(last_parts));
	foreach (slice, request->slices) {
		assert_in_range(slice->ns, 1, left_ns);
		assert_in_range(slice->thread_ns, 0, slice->ns);
		left_ns -= slice->ns;
		last_parts[slice->key.part] += slice->ns;
	}
	assert_int_equal(left_ns, 0);
	requests_split++;
	return 0;
}

/* The one CPU is idle whenever a thread wants it, and a jiffy is a millisecond. */
static inline int attach(void **state)
{
	start(state);
	cpu_log.counts[LOG_SWITCHES] = 1;
	switches[0] = (struct switch_entry){ .time_ns = 1 };
	for (uint32_t tid = 1; tid < THREADS; tid++) {
		identities[tid] =
			identity(tid < BACKEND ? "app" : "db", tid, tid < BACKEND ? 1 : 2);
		identities[tid].pid = tid < BACKEND ? SERVER : BACKEND;
	}
	traffic_init(&traffic, &(struct traffic_opts){ .tick_ns = MS, .on_request = check_request },
		     &(struct blame_source){ &logs, 64, .names = &made_up_names });
	traffic.interval = interval;
	traffic.start_ns = traffic.tracks.known_ns = traffic.connections.seen_since_ns = START_NS;
	return 0;
}

static inline int detach(void **state)
{
	traffic_release(&traffic);
	traffic = (struct traffic){ 0 };
	return clean_up(state);
}

#undef CASE
#define CASE(name) cmocka_unit_test_setup_teardown(name, attach, detach)

static inline void absent(uint32_t tid, uint64_t from, uint64_t to, struct absence absence)
{
	absence.kernel_tid = absence.thread = tid;
	absence.waker_thread = absence.waker_tid;
	absence.left_ns = at(from);
	absence.woken_ns = at(to);
	absence.back_ns = MAX(absence.back_ns, at(to));
	absence.rank = RANK_OF_FAIR;
	assert_int_equal(tracks_add_absence(&traffic.tracks, &absence), 0);
	tracks_sort(&traffic.tracks);
}

#define blocks(tid, from, to, ...)                                                                 \
	absent(tid, from, to, (struct absence){ .activity = __VA_ARGS__ })

/* In its epoll set. */
static inline void idles(uint32_t tid, uint64_t from, uint64_t to, enum wake_source source)
{
	blocks(tid, from, to, ACTIVITY_POLL, .object = OBJECT_LISTENER, .source = source);
}

/* A socket is what all its events have in common. Both ends of a connection have one `tag`. */
static inline struct socket_event connected(uint32_t tag)
{
	return (struct socket_event){
		.socket = 2 * (uint64_t)tag,
		.tag = tag,
		.peer = { { 0, UINT64_C(0x0703000affff0000) }, 5432, PROTOCOL_TCP },
	};
}

static inline struct socket_event accepted(uint32_t tag)
{
	struct socket_event socket = connected(tag);

	socket.socket++;
	socket.peer.port = tag;
	socket.flags = SOCKET_IS_ACCEPTED;
	return socket;
}

static inline void happens(struct socket_event *socket, enum socket_step step, uint32_t tid,
			   uint64_t us, unsigned int flags)
{
	struct socket_event event;

	socket->sent += step == SOCKET_SENT;
	event = *socket;
	event.time_ns = at(us);
	event.kernel_tid = event.thread = tid;
	event.step = step;
	event.flags |= flags | (tid && step != SOCKET_ARRIVED ? SOCKET_BY_THREAD : 0);
	assert_int_equal(connections_take(&traffic.connections, &event), 0);
}

static inline void arrives(struct socket_event *socket, uint64_t us)
{
	happens(socket, SOCKET_ARRIVED, IN_INTERRUPT, us, 0);
}

static inline void reads(uint32_t tid, struct socket_event *socket, uint64_t us)
{
	happens(socket, SOCKET_READ, tid, us, 0);
}

static inline void writes(uint32_t tid, struct socket_event *socket, uint64_t us)
{
	happens(socket, SOCKET_SENT, tid, us, 0);
}

/* Bytes wake the idle thread, which reads them 50 us later. */
static inline void receives(uint32_t tid, struct socket_event *socket, uint64_t idle_from,
			    uint64_t us)
{
	idles(tid, idle_from, us, WAKE_BY_PACKET);
	arrives(socket, us);
	reads(tid, socket, us + 50);
}

static inline const struct service *flushed(void)
{
	assert_int_equal(traffic_flush(&traffic), 0);
	return traffic_service(&traffic, &identities[SERVER]);
}

/* The server has this finding, and no other. */
static inline const struct finding *sole_finding(enum finding_kind kind)
{
	assert_int_equal(service_merge(&summary.service, flushed()), 0);
	thread(0)->who = identities[SERVER];
	judge();
	assert_int_equal(findings.count, 1);
	assert_string_equal(kinds[findings.items->kind].name, kinds[kind].name);
	return findings.items;
}
