#include "governor/clients.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "governor/reports.h"

/* Bounds the work of one period. Counters only grow, so a client that must wait loses nothing. */
#define SLOTS_PER_DRAIN 256

struct client {
	struct report_reader *reader;
	pid_t pid;
	uid_t uid;
	int pidfd; /* -1 once dismissed */
	uint32_t dispatcher_tid;
};

struct clients {
	pthread_mutex_t lock;
	struct client_totals totals;
	unsigned int count;
	unsigned int next;		 /* to drain */
	struct client list[CLIENTS_MAX]; /* oldest first */
};

struct clients *clients_new(void)
{
	struct clients *clients = calloc(1, sizeof(*clients));

	if (clients)
		pthread_mutex_init(&clients->lock, NULL);
	return clients;
}

static bool is_present(const struct clients *clients, pid_t pid)
{
	for (unsigned int i = 0; i < clients->count; i++)
		if (clients->list[i].pid == pid && clients->list[i].pidfd >= 0)
			return true;
	return false;
}

static void dismiss(struct clients *clients, struct client *client)
{
	if (client->pidfd < 0)
		return;
	close(client->pidfd);
	client->pidfd = -1;
	clients->totals.present -= !is_present(clients, client->pid);
}

static void remove_client(struct clients *clients, struct client *client)
{
	dismiss(clients, client);
	report_reader_free(client->reader);
	clients->count--;
	memmove(client, client + 1,
		(size_t)(clients->list + clients->count - client) * sizeof(*client));
}

void clients_free(struct clients *clients)
{
	while (clients && clients->count)
		remove_client(clients, &clients->list[clients->count - 1]);
	free(clients);
}

static bool make_room(struct clients *clients, pid_t pid, uid_t uid)
{
	struct client *oldest = NULL;
	unsigned int of_process = 0;
	unsigned int of_user = 0;

	for (struct client *client = clients->list; client < clients->list + clients->count;
	     client++) {
		of_user += client->uid == uid;
		if (client->pid == pid && !of_process++)
			oldest = client;
	}
	if (of_process < CLIENTS_PER_PROCESS)
		return of_user < CLIENTS_PER_UID && clients->count < CLIENTS_MAX;
	remove_client(clients, oldest);
	return true;
}

int clients_admit(struct clients *clients, pid_t pid, uid_t uid, int pidfd)
{
	struct client client = { .pid = pid, .uid = uid, .pidfd = pidfd };
	int fd = report_reader_new(monotonic_ns(), &client.reader);
	bool admitted;

	if (fd < 0)
		return fd;
	pthread_mutex_lock(&clients->lock);
	admitted = make_room(clients, pid, uid);
	if (admitted) {
		bool is_new = !is_present(clients, pid);

		clients->list[clients->count++] = client;
		clients->totals.present += is_new;
		clients->totals.joined += is_new;
	}
	pthread_mutex_unlock(&clients->lock);
	if (admitted)
		return fd;
	report_reader_free(client.reader);
	close(fd);
	return -EUSERS;
}

void clients_count_refusal(struct clients *clients)
{
	pthread_mutex_lock(&clients->lock);
	clients->totals.refused++;
	pthread_mutex_unlock(&clients->lock);
}

void clients_dismiss(struct clients *clients, int pidfd)
{
	pthread_mutex_lock(&clients->lock);
	for (unsigned int i = 0; i < clients->count; i++)
		if (clients->list[i].pidfd == pidfd)
			dismiss(clients, &clients->list[i]);
	pthread_mutex_unlock(&clients->lock);
}

void clients_drain(struct clients *clients, uint64_t now_ns, uint32_t bucket_ns,
		   struct period *period)
{
	unsigned int slots = 0;

	pthread_mutex_lock(&clients->lock);
	for (unsigned int left = clients->count; left && slots < SLOTS_PER_DRAIN; left--) {
		struct report_reading reading;
		struct client *client;

		if (clients->next >= clients->count)
			clients->next = 0;
		client = &clients->list[clients->next];
		reading = report_reader_drain(client->reader, now_ns, bucket_ns, period);
		slots += reading.slots;
		clients->totals.rejected_reports += reading.rejected;
		clients->totals.progress += reading.progress;
		client->dispatcher_tid = reading.dispatcher_tid;
		if (client->pidfd < 0)
			remove_client(clients, client);
		else
			clients->next++;
	}
	pthread_mutex_unlock(&clients->lock);
}

struct client_totals clients_totals(struct clients *clients)
{
	struct client_totals totals;

	pthread_mutex_lock(&clients->lock);
	totals = clients->totals;
	pthread_mutex_unlock(&clients->lock);
	return totals;
}

struct dispatcher_hint clients_dispatcher_hint(struct clients *clients)
{
	struct dispatcher_hint hint = { 0 };

	pthread_mutex_lock(&clients->lock);
	for (unsigned int i = 0; i < clients->count && !hint.own_tid; i++)
		if (clients->list[i].dispatcher_tid)
			hint = (struct dispatcher_hint){ clients->list[i].pid,
							 clients->list[i].dispatcher_tid };
	pthread_mutex_unlock(&clients->lock);
	return hint;
}
