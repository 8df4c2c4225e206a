/* The page is page.html with its style and scripts, and one JSON object that they draw. */
#include "cmd/report/page.h"

#include <errno.h>

#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection");    \
	extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT */

EMBED(page_body, "cmd/report/page.html");
EMBED(page_style, "cmd/report/page.css");
EMBED(common_script, "cmd/report/page.js");
EMBED(figures_script, "cmd/report/page_figures.js");
EMBED(scroll_script, "cmd/report/page_scroll.js");
EMBED(table_script, "cmd/report/page_table.js");
EMBED(causes_script, "cmd/report/page_causes.js");
EMBED(governor_script, "cmd/report/page_governor.js");
EMBED(plots_script, "cmd/report/page_plots.js");
EMBED(requests_script, "cmd/report/page_requests.js");
EMBED(timeline_script, "cmd/report/page_timeline.js");
EMBED(moments_script, "cmd/report/page_moments.js");

/* Each may use, as it loads, what those before it define. */
static const char *const scripts[] = { common_script, figures_script,  scroll_script,
				       table_script,  causes_script,   governor_script,
				       plots_script,  requests_script, timeline_script,
				       moments_script };

/* Only a '<' can end a script element, and in JSON it can stand only inside a string. */
static ssize_t write_without_tags(void *out, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] == '<')
			fputs_unlocked("\\u003c", out);
		else
			putc_unlocked(bytes[i], out);
	return size;
}

int page_write(FILE *out, struct page_run *runs, size_t count)
{
	FILE *data = fopencookie(out, "w", (cookie_io_functions_t){ .write = write_without_tags });
	int result;

	if (!data)
		return -ENOMEM;
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
		"<title>wakelat</title>\n<style>\n%s</style>\n%s"
		"<script id=\"data\" type=\"application/json\">\n",
		page_style, page_body);
	result = page_write_data(data, runs, count);
	fclose(data);
	fputs("</script>\n<script>\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		fputs(scripts[i], out);
	fputs("</script>\n</html>\n", out);
	return result;
}
