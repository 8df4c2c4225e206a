#include "cmd/serve/exposition.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

static void append(struct labels *labels, const char *text)
{
	size_t length = strlen(text);

	if (labels->used + length < labels->size)
		memcpy(labels->text + labels->used, text, length + 1);
	labels->used += length;
}

static void begin_label(struct labels *labels, const char *name)
{
	append(labels, labels->used ? "," : "");
	append(labels, name);
	append(labels, "=\"");
}

void labels_add_plain(struct labels *labels, const char *name, const char *value, size_t max)
{
	size_t end = strnlen(value, max);
	char piece[TEXT_PIECE_SIZE];

	begin_label(labels, name);
	for (size_t at = 0; at < end;) {
		at += text_next_piece(piece, value + at, end - at);
		if (piece[0] == '"' || piece[0] == '\\')
			append(labels, "\\");
		append(labels, piece);
	}
	append(labels, "\"");
}

void labels_add(struct labels *labels, const char *name, const char *value, size_t max)
{
	/* Whoever takes the name of the rest must not give two series the same labels. */
	if (value && !strncmp(value, OTHER, max)) {
		begin_label(labels, name);
		append(labels, "\\\\x6fther\"");
	} else {
		labels_add_plain(labels, name, value ? value : OTHER, max);
	}
}

struct short_text exposition_seconds(uint64_t ns)
{
	struct short_text out = { "0" };
	int end;

	if (!ns)
		return out;
	end = snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S,
		       ns % NS_PER_S);
	while (out.text[end - 1] == '0')
		end--;
	out.text[out.text[end - 1] == '.' ? end - 1 : end] = '\0';
	return out;
}

void exposition_describe(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void exposition_single(FILE *out, const char *name, const char *type, const char *help,
		       uint64_t value)
{
	exposition_describe(out, name, type, help);
	fprintf(out, "%s %" PRIu64 "\n", name, value);
}

void exposition_begin(FILE *out, const char *name, const char *suffix, const char *labels)
{
	fprintf(out, *labels ? "%s%s{%s} " : "%s%s%s ", name, suffix, labels);
}

void exposition_histogram(FILE *out, const char *name, const char *labels, const uint64_t *buckets,
			  unsigned int count, unsigned int first_log2, uint64_t sum_ns)
{
	uint64_t total = 0;

	for (unsigned int i = 0; i < count; i++) {
		total += buckets[i];
		fprintf(out, "%s_bucket{%s%sle=\"%s\"} %" PRIu64 "\n", name, labels,
			*labels ? "," : "",
			i < count - 1 ? exposition_seconds(UINT64_C(1) << (first_log2 + i)).text
				      : "+Inf",
			total);
	}
	exposition_begin(out, name, "_sum", labels);
	fprintf(out, "%s\n", exposition_seconds(sum_ns).text);
	exposition_begin(out, name, "_count", labels);
	fprintf(out, "%" PRIu64 "\n", total);
}
