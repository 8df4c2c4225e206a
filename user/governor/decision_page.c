#include "governor/decision_page.h"

#include <sys/mman.h>
#include <unistd.h>

#include "governor/page.h"

int decision_page_open(struct decision_writer *writer, struct error *err)
{
	writer->fd =
		page_create(DECISION_MAGIC, sizeof(*writer->page), false, (void **)&writer->page);
	if (writer->fd < 0)
		return error_system(err, writer->fd, "make the page for clients");
	writer->page->default_role = WORKER;
	writer->page->roles_epoch = 1;
	return 0;
}

void decision_page_close(struct decision_writer *writer)
{
	if (!writer->page)
		return;
	decision_page_publish(writer, &(struct machine_status){ .state = STATE_OFF }, 0);
	munmap(writer->page, sizeof(*writer->page));
	close(writer->fd);
	writer->page = NULL;
}

void decision_page_publish(struct decision_writer *writer, const struct machine_status *status,
			   uint64_t valid_until_ns)
{
	struct decision_page *page = writer->page;

	page->header.sequence++;
	page->spin_ns[DISPATCHER] = status->roles[DISPATCHER].spin_ns;
	page->spin_ns[WORKER] = status->roles[WORKER].spin_ns;
	page->valid_until_ns = valid_until_ns;
	page->header.sequence++;
}

void decision_page_publish_roles(struct decision_writer *writer, const struct role_table *table)
{
	struct decision_page *page = writer->page;

	page->header.sequence++;
	for (uint32_t i = 0; i < table->count; i++)
		page->threads[i] = table->threads[i];
	page->thread_count = table->count;
	page->default_role = table->default_role;
	page->roles_epoch = page->roles_epoch % UINT32_MAX + 1;
	page->header.sequence++;
}
