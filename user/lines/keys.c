#include "lines/keys.h"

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
