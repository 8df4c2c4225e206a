#include "serve/http.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "serve/metrics.h"

enum {
	MAX_CONNECTIONS = 256,
	IDLE_SECONDS = 30,
};

struct http {
	struct MHD_Daemon *daemon;
	http_render_fn *render;
	void *context;
	struct MHD_Response *metrics; /* freed when its last connection lets go of it */
	atomic_bool stale;
};

static struct MHD_Response *render_metrics(const struct http *http)
{
	struct MHD_Response *response = NULL;
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	bool failed;

	if (!out)
		return NULL;
	failed = http->render(out, http->context) || ferror(out);
	if (!fclose(out) && !failed && text)
		response = MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE);
	if (response)
		MHD_add_response_header(response, "Content-Type", METRICS_CONTENT_TYPE);
	else
		free(text);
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

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **request)
{
	struct http *http = context;

	(void)version, (void)upload, (void)upload_size, (void)request;
	if (strcmp(method, "GET") && strcmp(method, "HEAD"))
		return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET /metrics\n");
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

int http_start(int listener, http_render_fn *render, void *context, struct http **out,
	       struct error *err)
{
	struct http *http = calloc(1, sizeof(*http));
	int code;

	if (!http) {
		close(listener);
		return error_no_memory(err);
	}
	http->render = render;
	http->context = context;
	http->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, http,
		MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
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
