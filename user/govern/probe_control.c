#include "govern/probe_control.h"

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

static int set_untraced(struct probe_control *control, bool untraced, struct error *err)
{
	int result;

	if (untraced == control->is_untraced)
		return 0;
	control->is_untraced = true;
	result = untraced ? roles_detach(control->roles, err) : roles_attach(control->roles, err);
	control->is_untraced = untraced;
	return result;
}

/* The count begins only when the scheduler's hooks have gone, if they are to go. */
int probe_control_apply(struct probe_control *control, struct error *err)
{
	struct progress *progress = roles_progress(control->roles);
	bool counted = control->wants_counted;
	int result;

	if (!counted) {
		control->is_uncounted = true;
		progress_detach(progress);
	}
	result = set_untraced(control, control->wants_untraced, err);
	if (result || !counted || !control->is_uncounted)
		return result;
	if (!control->by_client)
		result = progress_attach(progress, err);
	control->is_uncounted = result;
	return result;
}
