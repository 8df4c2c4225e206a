#include "cmd/serve/http.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/array.h"
#include "base/vector.h"
#include "cmd/serve/exposition.h"

enum {
	MAX_CONNECTIONS = 256,
	MOST_CLOSING = 16,
	IDLE_SECONDS = 30,
	BLOCK_SIZE = 32 * 1024,
	/* Left to itself, the kernel would keep up to 4 MiB for each scraper that does not read. */
	SOCKET_BUFFER_SIZE = 64 * 1024,
	OLD_PAGES_SIZE = 8 * 1024 * 1024,
};

/* One answer to GET /metrics. It lives as long as a connection holds its response. */
struct page {
	VECTOR(char) text; /* emptied if its readers are too slow */
	LIST_ENTRY(page) link;
};

struct scraper {
	int socket;
	bool is_cut_off;
	TAILQ_ENTRY(scraper) link;
};

struct http {
	TAILQ_HEAD(, scraper) scrapers; /* the one that has not asked for longest is first */
	unsigned int scraper_count;
	struct MHD_Daemon *daemon;
	struct http_content content;
	struct MHD_Response *metrics; /* of the newest page */
	LIST_HEAD(, page) pages;      /* newest first */
	atomic_bool stale;
};

static ssize_t write_page(void *context, const char *bytes, size_t size)
{
	struct page *page = context;

	if (!vector_reserve(&page->text, size))
		return 0;
	memcpy(page->text.items + page->text.count, bytes, size);
	page->text.count += size;
	return (ssize_t)size;
}

static ssize_t read_page(void *context, uint64_t at, char *bytes, size_t size)
{
	const struct page *page = context;

	if (at >= page->text.count)
		return MHD_CONTENT_READER_END_WITH_ERROR;
	size = MIN(size, page->text.count - at);
	memcpy(bytes, page->text.items + at, size);
	return (ssize_t)size;
}

static void free_page(void *context)
{
	struct page *page = context;

	LIST_REMOVE(page, link);
	free(page->text.items);
	free(page);
}

/* Keeps the last answer, and older ones while they are small. Readers of the rest are cut off. */
static void drop_old_pages(struct http *http)
{
	size_t size = 0;

	for (struct page *page = LIST_FIRST(&http->pages); page; page = LIST_NEXT(page, link)) {
		size += page->text.count;
		if (page == LIST_FIRST(&http->pages) || size <= OLD_PAGES_SIZE)
			continue;
		free(page->text.items);
		memset(&page->text, 0, sizeof(page->text));
	}
}

static bool fill_page(const struct http *http, struct page *page)
{
	FILE *out = fopencookie(page, "w", (cookie_io_functions_t){ .write = write_page });
	bool failed;

	if (!out)
		return false;
	failed = http->content.render(out, http->content.context) || ferror(out);
	return !fclose(out) && !failed;
}

static struct MHD_Response *render_metrics(struct http *http)
{
	struct page *page = calloc(1, sizeof(*page));
	struct MHD_Response *response = NULL;

	if (!page)
		return NULL;
	drop_old_pages(http);
	LIST_INSERT_HEAD(&http->pages, page, link);
	if (fill_page(http, page))
		response = MHD_create_response_from_callback(page->text.count, BLOCK_SIZE,
							     read_page, page, free_page);
	if (response)
		MHD_add_response_header(response, "Content-Type", METRICS_CONTENT_TYPE);
	else
		free_page(page);
	return response;
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int status,
			     const char *text)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, "Content-Type", "text/plain");
	MHD_add_response_header(response, "Allow", "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static void unlist(struct http *http, struct scraper *scraper)
{
	TAILQ_REMOVE(&http->scrapers, scraper, link);
	http->scraper_count--;
}

static void enlist(struct http *http, struct scraper *scraper)
{
	TAILQ_INSERT_TAIL(&http->scrapers, scraper, link);
	http->scraper_count++;
}

/* The library would let newcomers wait, so anybody could lock the scrapers out with idle ones. */
static void make_room(void *context, struct MHD_Connection *connection, void **own,
		      enum MHD_ConnectionNotificationCode event)
{
	struct http *http = context;
	struct scraper *scraper = *own;

	if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
		if (scraper && !scraper->is_cut_off)
			unlist(http, scraper);
		free(scraper);
		return;
	}
	if (http->scraper_count == MAX_CONNECTIONS) {
		scraper = TAILQ_FIRST(&http->scrapers);
		scraper->is_cut_off = true;
		unlist(http, scraper);
		shutdown(scraper->socket, SHUT_RDWR);
	}
	*own = scraper = calloc(1, sizeof(*scraper));
	if (!scraper)
		return;
	scraper->socket =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	enlist(http, scraper);
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **request)
{
	struct scraper *scraper =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;
	struct http *http = context;

	(void)version, (void)upload, (void)upload_size, (void)request;
	if (scraper && !scraper->is_cut_off) {
		unlist(http, scraper);
		enlist(http, scraper);
	}
	if (strcmp(method, "GET") && strcmp(method, "HEAD"))
		return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET /metrics\n");
	if (!strcmp(path, "/healthz"))
		return http->content.is_healthy(http->content.context)
			       ? reply(connection, MHD_HTTP_OK, "ok\n")
			       : reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
				       "The metrics are no longer brought up to date\n");
	if (strcmp(path, "/metrics"))
		return reply(connection, strcmp(path, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK,
			     "wakelat's metrics are at /metrics\n");
	if (atomic_exchange(&http->stale, false) || !http->metrics) {
		if (http->metrics)
			MHD_destroy_response(http->metrics);
		http->metrics = render_metrics(http);
	}
	if (!http->metrics)
		return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "Out of memory\n");
	return MHD_queue_response(connection, MHD_HTTP_OK, http->metrics);
}

int http_start(int listener, const struct http_content *content, struct http **out,
	       struct error *err)
{
	struct http *http = calloc(1, sizeof(*http));
	int code;

	if (!http) {
		close(listener);
		return error_no_memory(err);
	}
	http->content = *content;
	TAILQ_INIT(&http->scrapers);
	/* Connections inherit it. */
	setsockopt(listener, SOL_SOCKET, SO_SNDBUF, &(int){ SOCKET_BUFFER_SIZE }, sizeof(int));
	http->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, http,
		MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
		MAX_CONNECTIONS + MOST_CLOSING, MHD_OPTION_NOTIFY_CONNECTION, make_room, http,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	if (!http->daemon) {
		code = -errno;
		/* The library closes it after some failures, and not after others. */
		if (fcntl(listener, F_GETFD) >= 0)
			close(listener);
		free(http);
		return error_system(err, code, "start the HTTP server");
	}
	*out = http;
	return 0;
}

void http_mark_stale(struct http *http)
{
	atomic_store(&http->stale, true);
}

void http_stop(struct http *http)
{
	if (!http)
		return;
	MHD_stop_daemon(http->daemon);
	if (http->metrics)
		MHD_destroy_response(http->metrics);
	free(http);
}
