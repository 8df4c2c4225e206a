#include "govern/board.h"

#include <sys/mman.h>
#include <unistd.h>

#include "govern/page.h"

int board_open(struct board *board, struct error *err)
{
	board->fd = page_create(DECISION_MAGIC, sizeof(*board->page), false, (void **)&board->page);
	if (board->fd < 0)
		return error_system(err, board->fd, "make the page for clients");
	board->page->default_role = WORKER;
	board->page->roles_epoch = 1;
	return 0;
}

void board_close(struct board *board)
{
	if (!board->page)
		return;
	board_publish(board, &(struct machine_status){ .state = STATE_OFF }, 0);
	munmap(board->page, sizeof(*board->page));
	close(board->fd);
	board->page = NULL;
}

void board_publish(struct board *board, const struct machine_status *status,
		   uint64_t valid_until_ns)
{
	struct decision_page *page = board->page;

	page->header.sequence++;
	page->spin_ns[DISPATCHER] = status->roles[DISPATCHER].spin_ns;
	page->spin_ns[WORKER] = status->roles[WORKER].spin_ns;
	page->valid_until_ns = valid_until_ns;
	page->header.sequence++;
}

void board_publish_cast(struct board *board, const struct cast *cast)
{
	struct decision_page *page = board->page;

	page->header.sequence++;
	for (uint32_t i = 0; i < cast->count; i++)
		page->threads[i] = cast->threads[i];
	page->thread_count = cast->count;
	page->default_role = cast->default_role;
	page->roles_epoch = page->roles_epoch % UINT32_MAX + 1;
	page->header.sequence++;
}
