#include "cmd/hist/list.h"

#include <fnmatch.h>
#include <string.h>

#include "cmd/hist/run/print.h"
#include "cmd/hist/run/catalog.h"

struct listing {
	char glob[2 * EVENT_NAME_SIZE];
	bool as_json;
	unsigned int matches;
	char first[2 * EVENT_NAME_SIZE]; /* held back: if it stays alone, its fields follow it */
};

/* A glob without a slash is tried on the subsystem and on the name. */
static bool matches(const char *glob, const char *label)
{
	const char *slash = strchr(label, '/');
	char system[EVENT_NAME_SIZE];

	snprintf(system, sizeof(system), "%.*s", (int)(slash - label), label);
	return !fnmatch(glob, label, 0) || !fnmatch(glob, slash + 1, 0) ||
	       !fnmatch(glob, system, 0);
}

static int list_event(void *context, const char *label)
{
	struct listing *listing = context;

	if (!strncmp(label, "ftrace/", 7) || !matches(listing->glob, label))
		return 0;
	if (++listing->matches == 1) {
		snprintf(listing->first, sizeof(listing->first), "%s", label);
		return 0;
	}
	if (listing->matches == 2)
		hist_print_event(stdout, listing->first, NULL, listing->as_json);
	hist_print_event(stdout, label, NULL, listing->as_json);
	return 0;
}

static int list_fields(const char *name, bool as_json, struct error *err)
{
	struct catalog catalog = { 0 };
	struct event *event;
	int result = catalog_open(&catalog, name, &event, err);

	if (!result) {
		hist_print_event(stdout, event->label, event, as_json);
		event_free(event);
	}
	catalog_release(&catalog);
	return result;
}

int hist_list(const char *glob, bool as_json, struct error *err)
{
	struct listing listing = { .as_json = as_json };
	char *colon;
	int result;

	if (glob && catalog_is_probe(glob))
		return list_fields(glob, as_json, err);
	snprintf(listing.glob, sizeof(listing.glob), "%s", glob ? glob : "*");
	colon = strchr(listing.glob, ':');
	if (colon)
		*colon = '/';
	result = catalog_each(list_event, &listing, err);
	if (result || listing.matches > 1)
		return result;
	if (!listing.matches && strpbrk(listing.glob, "*?["))
		return error_input(err, "no event matches '%s'; --list alone shows them all",
				   listing.glob);
	return list_fields(listing.matches ? listing.first : listing.glob, as_json, err);
}
