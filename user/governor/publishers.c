#include "governor/publishers.h"

#include "base/clock.h"

static int take_name(struct publishers *publishers, const char *name, pid_t suffix,
		     struct error *err)
{
	int result;

	group_name_from(publishers->name, name, suffix);
	result = claim_take(&publishers->claim, publishers->run_dir.path, publishers->name, err);
	if (!result)
		result = pin_enter(publishers->pin, publishers->name, err);
	if (result)
		claim_release(&publishers->claim);
	return result;
}

static int open_all(struct publishers *publishers, const struct publishers_opts *opts,
		    struct error *err)
{
	int result = pin_open(opts->pin_dir, &publishers->pin, err);

	if (!result)
		result = directory_prepare(&publishers->run_dir, opts->run_dir, "--run-dir", err);
	if (!result)
		result = take_name(publishers, opts->name ? opts->name : opts->program, 0, err);
	if (result == -EBUSY && !opts->name)
		result = take_name(publishers, opts->program, opts->pid, err);
	if (!result)
		result = decision_page_open(&publishers->decisions, err);
	if (result)
		return result;
	decision_page_publish(&publishers->decisions,
			      &(struct machine_status){ .state = STATE_OFF },
			      monotonic_ns() + LEASE_NS);
	publishers->clients = clients_new();
	if (!publishers->clients)
		return error_no_memory(err);
	return listener_open(&(struct listener_opts){ publishers->run_dir.path, publishers->name,
						      opts->membership, publishers->clients,
						      publishers->decisions.fd },
			     &publishers->listener, err);
}

int publishers_open(struct publishers *publishers, const struct publishers_opts *opts,
		    struct error *err)
{
	int result;

	*publishers = (struct publishers){ .claim.fd = -1 };
	result = open_all(publishers, opts, err);
	if (result)
		publishers_close(publishers, true);
	return result;
}

void publishers_close(struct publishers *publishers, bool failed_start)
{
	listener_close(publishers->listener);
	clients_free(publishers->clients);
	decision_page_close(&publishers->decisions);
	pin_close(publishers->pin, failed_start);
	claim_release(&publishers->claim);
	if (failed_start)
		directory_undo(&publishers->run_dir);
	*publishers = (struct publishers){ .claim.fd = -1 };
}
