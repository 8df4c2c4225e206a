#include "lines/usual.h"

void outline_json(struct json *json, const struct outline *outline, double seen_share)
{
	json_begin_object(json, "requests");
	json_uint(json, "count", outline->count);
	json_uint(json, "p50_ns", outline->p50_ns);
	json_uint(json, "p99_ns", outline->p99_ns);
	json_begin_array(json, "slowest");
	for (size_t i = 0; i < OUTLINED_PARTS && outline->parts[i].ns; i++) {
		json_begin_object(json, NULL);
		json_string(json, "part", part_name(outline->parts[i].part));
		json_uint(json, "ns", outline->parts[i].ns);
		json_end_object(json);
	}
	json_end_array(json);
	if (seen_share < 1)
		json_double(json, "seen_share", seen_share);
	json_end_object(json);
}

/* One that a later wakelat has added is unknown to this one. */
static unsigned int part_named(struct field word)
{
	char name[32];

	field_text(word, name, sizeof(name));
	for (unsigned int part = 0; part < PARTS; part++)
		if (!strcmp(name, part_name(part)))
			return part;
	return IN_UNKNOWN;
}

struct outline outline_read(struct field requests, struct peer_text *backend)
{
	static const char *const names[] = { "count", "p50_ns", "p99_ns", "slowest" };
	struct field values[ARRAY_SIZE(names)], item = { 0 };
	struct outline outline;

	field_members(requests, names, ARRAY_SIZE(names), values);
	outline = (struct outline){ field_number(values[0]), field_number(values[1]),
				    .p99_ns = field_number(values[2]) };
	*backend = (struct peer_text){ "" };
	for (size_t i = 0; i < OUTLINED_PARTS && field_next(values[3], &item); i++) {
		outline.parts[i] = (struct outlined_part){ part_named(field_member(item, "part")),
							   field_number(field_member(item, "ns")) };
		if (outline.parts[i].part == IN_BACKEND)
			field_bytes(field_member(item, "peer"), backend->text,
				    sizeof(backend->text));
	}
	return outline;
}

void change_json(struct json *json, const struct change *change)
{
	if (!change->usual.over_ns)
		return;
	json_begin_object(json, "usual");
	json_uint(json, "over_ns", change->usual.over_ns);
	json_uint(json, "p50_ns", change->usual.outline.p50_ns);
	json_uint(json, "p99_ns", change->usual.outline.p99_ns);
	json_bool(json, "as_usual", change->is_as_usual);
	if (change->grown.ns) {
		json_begin_object(json, "grew");
		json_string(json, "part", part_name(change->grown.part));
		json_uint(json, "ns", change->grown.ns);
		json_uint(json, "usual_ns", change->grown_from_ns);
		if (change->grown.part == IN_BACKEND && *change->backend.text)
			json_string(json, "peer", change->backend.text);
		json_end_object(json);
	} else {
		json_null(json, "grew");
	}
	json_end_object(json);
}
