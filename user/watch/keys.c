#include "watch/keys.h"

#include <string.h>

/* Not common_pid, which is a thread's id in a hist trigger and would read here as a process's. */
const struct option_alias key_aliases[] = {
	{ "common_comm", "comm" }, { "execname", "comm" },
	{ "command", "comm" },	   { "tgid", "pid" },
	{ "lwp", "tid" },	   { "common_cpu", "cpu" },
	{ "psr", "cpu" },	   { "service", "unit" },
	{ "ns", "namespace" },	   { 0 },
};

static int add_key(void *field, const char *text, struct error *err)
{
	struct key_list *keys = field;
	int key = option_choice(option_unalias(text, key_aliases), key_names, err);

	if (key < 0)
		return !option_is(text, "none")
			       ? key
			       : error_input(err,
					     "'none' stands alone; leave it or the other keys out");
	if (key_list_mask(keys) & KEY_BIT(key))
		return error_input(err, "'%s' is listed twice; leave one out", text);
	keys->fields[keys->count++] = key;
	return 0;
}

int option_keys(void *field, const char *text, struct error *err)
{
	((struct key_list *)field)->count = 0;
	return option_is(text, "none") ? 0 : option_list(field, text, add_key, err);
}

void keys_print(FILE *out, const struct key *key, const struct key_list *keys)
{
	for (unsigned int i = 0; i < keys->count; i++) {
		const struct key_descriptor *descriptor = &key_descriptors[keys->fields[i]];
		char room[KEY_TEXT_SIZE];
		const char *text = key_text(key, keys->fields[i], room);

		fprintf(out, "%s%s: ", i ? ", " : "", key_names[keys->fields[i]]);
		if (descriptor->type == KEY_TYPE_NUMBER)
			fprintf(out, "%*s", descriptor->width, text);
		else
			text_print(out, text, WHOLE_STRING, descriptor->width);
	}
}

void keys_json(struct json *json, const struct key *key, const struct key_list *keys)
{
	for (unsigned int i = 0; i < keys->count; i++) {
		enum key_field field = keys->fields[i];
		char room[KEY_TEXT_SIZE];

		switch (key_descriptors[field].type) {
		case KEY_TYPE_NUMBER:
			json_uint(json, key_names[field], *(const uint32_t *)key_value(key, field));
			break;
		case KEY_TYPE_WAKER:
			waker_json(json, key_value(key, field));
			break;
		case KEY_TYPE_THREAD_NAME:
		case KEY_TYPE_STRING:
		case KEY_TYPE_KIND:
			json_string(json, key_names[field], key_text(key, field, room));
		}
	}
}

void waker_print(FILE *out, const struct waker *waker, int width)
{
	char room[KEY_TEXT_SIZE];

	text_print(out, key_text(&(struct key){ .waker = *waker }, KEY_WAKER, room), WHOLE_STRING,
		   width);
}

void waker_json(struct json *json, const struct waker *waker)
{
	if (waker->type == WAKER_NONE) {
		json_null(json, "waker");
		return;
	}
	json_begin_object(json, "waker");
	json_name(json, "comm", waker->type == WAKER_TASK ? waker->comm : "<interrupt>", COMM_SIZE);
	json_uint(json, "pid", waker->pid);
	json_bool(json, "interrupt", waker->type == WAKER_INTERRUPT);
	json_end_object(json);
}
