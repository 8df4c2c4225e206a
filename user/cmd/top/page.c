#include "cmd/top/page.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void page_add(struct page *page, enum style style, const char *format, ...)
{
	struct page_line line = { .style = style };
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&line.text, format, arguments) >= 0 && !vector_push(&page->lines, line))
		free(line.text);
	va_end(arguments);
}

/* text_columns() would count each backslash as the four columns of its escape. */
int page_text_columns(const char *text, size_t length)
{
	int columns = text_columns(text, length);

	for (size_t i = 0; i < length && text[i]; i++)
		columns -= text[i] == '\\' ? 3 : 0;
	return columns;
}

void page_add_wrapped(struct page *page, enum style style, const char *lead, const char *raw)
{
	char *text = NULL, *rest, *line;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return;
	fputs(lead, out);
	text_print_wrapped(out, raw, (int)strlen(lead), (int)strlen(lead), page->columns);
	rest = fclose(out) ? NULL : text;
	while ((line = strsep(&rest, "\n")) && *line)
		page_add(page, style, "%s", line);
	free(text);
}

void page_remove(struct page *page, size_t first, size_t count)
{
	struct page_line *lines = page->lines.items;

	if (first >= page->lines.count)
		return;
	count = MIN(count, page->lines.count - first);
	for (size_t i = first; i < first + count; i++)
		free(lines[i].text);
	page->lines.count -= count;
	memmove(lines + first, lines + first + count, (page->lines.count - first) * sizeof(*lines));
}

void page_release(struct page *page)
{
	page_remove(page, 0, page->lines.count);
	free(page->lines.items);
	page->lines.items = NULL;
	page->lines.capacity = 0;
}

char *workload_fit(char *out, size_t size, const char *name, int columns)
{
	const char *slash = strchr(name, '/');

	if (slash && strchr(slash + 1, '/') && text_columns(name, WHOLE_STRING) > columns)
		name = slash;
	return text_fit(out, size, name, WHOLE_STRING, columns);
}
