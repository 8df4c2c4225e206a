#include "governor/probe_control.h"

void probe_control_init(struct probe_control *control, struct roles *roles)
{
	*control = (struct probe_control){
		.roles = roles,
		.is_uncounted = true,
		.began_uncounted = true,
	};
}

bool probe_control_ask(struct probe_control *control, struct probe_wishes wishes)
{
	if (wishes.untraced == control->wants_untraced && wishes.counted == control->wants_counted)
		return false;
	control->by_client = wishes.by_client;
	control->wants_untraced = wishes.untraced;
	control->wants_counted = wishes.counted;
	return true;
}

void probe_control_end_period(struct probe_control *control, bool *untraced, bool *counted)
{
	bool is_untraced = control->is_untraced;
	bool is_uncounted = control->is_uncounted;

	*untraced = control->began_untraced || is_untraced;
	*counted = !control->began_uncounted && !is_uncounted;
	control->began_untraced = is_untraced;
	control->began_uncounted = is_uncounted;
}

/*
 * Attaches come before detaches: after any tracepoint has lost its last probe, the kernel makes the
 * next attach wait for a grace period (tp_rcu_cond_sync() in kernel/tracepoint.c). A period counts
 * only once the scheduler's hooks have gone, if they are to go.
 */
int probe_control_apply(struct probe_control *control, struct error *err)
{
	bool counted = control->wants_counted;
	bool untraced = control->wants_untraced;
	bool detaches = untraced && !control->is_untraced;
	int result = 0;

	if (!untraced && control->is_untraced) {
		result = roles_attach(control->roles, err);
		control->is_untraced = result;
	}
	if (!result && counted && control->is_uncounted)
		result = progress_attach(roles_progress(control->roles), !control->by_client, err);
	if (result)
		return result;
	if (detaches) {
		control->is_untraced = true;
		roles_detach(control->roles);
	}
	control->is_uncounted = !counted;
	if (!counted)
		progress_detach(roles_progress(control->roles));
	return detaches ? roles_finish_detach(control->roles, err) : 0;
}
