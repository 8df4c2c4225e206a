/* What the screen is to show, as lines of UTF-8 text that is escaped already. */
#pragma once

#include "base/vector.h"

enum style {
	STYLE_PLAIN,
	STYLE_TITLE,
	STYLE_HEADING,
	STYLE_FINDING,
	STYLE_CURSOR,
	STYLES
};

struct page_line {
	char *text;
	enum style style;
};

/* All zeros but the size is an empty page. A line that there is no memory for is left out. */
struct page {
	int columns;
	int rows;
	bool has_glyphs; /* the terminal can show Unicode's block characters */
	VECTOR(struct page_line) lines;
};

__attribute__((format(printf, 3, 4))) void page_add(struct page *page, enum style style,
						    const char *format, ...);

/* Raw bytes, escaped and broken at spaces. `lead` is ASCII, and later lines are indented by as
 * much. */
void page_add_wrapped(struct page *page, enum style style, const char *lead, const char *raw);

/* Drops `count` lines from `first` on. */
void page_remove(struct page *page, size_t first, size_t count);
void page_release(struct page *page);

/* The columns that text of a page takes. */
int page_text_columns(const char *text, size_t length);

/* As text_fit(), but a pod's name gives up its namespace before it is cut. */
char *workload_fit(char *out, size_t size, const char *name, int columns);
