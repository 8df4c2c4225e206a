#include "govern/outlets.h"

#include "base/clock.h"

static int take_name(struct outlets *outlets, const char *name, pid_t suffix, struct error *err)
{
	int result;

	group_name_from(outlets->name, name, suffix);
	result = claim_take(&outlets->claim, outlets->run_dir.path, outlets->name, err);
	if (!result)
		result = pin_enter(outlets->pin, outlets->name, err);
	if (result)
		claim_release(&outlets->claim);
	return result;
}

static int open_all(struct outlets *outlets, const struct outlets_opts *opts, struct error *err)
{
	int result = pin_open(opts->pin_dir, &outlets->pin, err);

	if (!result)
		result = directory_prepare(&outlets->run_dir, opts->run_dir, "--run-dir", err);
	if (!result)
		result = take_name(outlets, opts->name ? opts->name : opts->program, 0, err);
	if (result == -EBUSY && !opts->name)
		result = take_name(outlets, opts->program, opts->pid, err);
	if (!result)
		result = board_open(&outlets->board, err);
	if (result)
		return result;
	board_publish(&outlets->board, &(struct machine_status){ .state = STATE_OFF },
		      monotonic_ns() + LEASE_NS);
	outlets->clients = clients_new();
	if (!outlets->clients)
		return error_no_memory(err);
	return door_open(&(struct door_opts){ outlets->run_dir.path, outlets->name,
					      opts->membership, outlets->clients,
					      outlets->board.fd },
			 &outlets->door, err);
}

int outlets_open(struct outlets *outlets, const struct outlets_opts *opts, struct error *err)
{
	int result;

	*outlets = (struct outlets){ .claim.fd = -1 };
	result = open_all(outlets, opts, err);
	if (result)
		outlets_close(outlets, true);
	return result;
}

void outlets_close(struct outlets *outlets, bool failed_start)
{
	door_close(outlets->door);
	clients_free(outlets->clients);
	board_close(&outlets->board);
	pin_close(outlets->pin, failed_start);
	claim_release(&outlets->claim);
	if (failed_start)
		directory_undo(&outlets->run_dir);
	*outlets = (struct outlets){ .claim.fd = -1 };
}
