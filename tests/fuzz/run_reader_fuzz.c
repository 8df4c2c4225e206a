/* Any bytes give an error with a text, or a page whose data cannot end its script element. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmd/report/page.h"
#include "cmd/report/run_reader.h"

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
	struct page_run source = { .name = "fuzz", .run = run_empty() };
	int fd = memfd_create("fuzz", 0);
	struct error err = { 0 };
	struct line_reader *in;

	if (pwrite(fd, bytes, size, 0) != (ssize_t)size || line_reader_new(fd, 1 << 20, &in, &err))
		abort();
	if (!run_read(in, size % 2, &source.run, &err))
		check_page(&source);
	else if (!err.text[0])
		abort();
	if (histogram_total(&source.run.total.figures.fine) != source.run.total.figures.count)
		abort();
	run_release(&source.run);
	line_reader_free(in);
	return 0;
}
