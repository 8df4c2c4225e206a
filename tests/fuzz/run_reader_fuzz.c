/* Any bytes give an error with a text, or a page whose data cannot end its script element. */
#include <stdlib.h>
#include <string.h>

#include "html/page.h"
#include "html/run_reader.h"

static void check_page(struct page_run *source)
{
	char *page = NULL, *data;
	size_t size;
	FILE *out = open_memstream(&page, &size);

	if (page_write(out, source, 1) || fclose(out))
		abort();
	data = strstr(page, "{\"type\":\"page\"");
	if (!data || strncmp(data + strcspn(data, "<\n"), "\n</script>", 10))
		abort();
	free(page);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	FILE *in = fmemopen((void *)bytes, size, "r");
	struct page_run source = { .name = "fuzz" };
	struct error err = { 0 };

	if (!in)
		return 0;
	if (!run_read(in, size % 2, &source.run, &source.cut_line, &err))
		check_page(&source);
	else if (!err.text[0])
		abort();
	if (histogram_total(&source.run.total.figures.fine) != source.run.total.figures.count)
		abort();
	run_release(&source.run);
	fclose(in);
	return 0;
}
