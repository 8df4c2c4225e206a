#include "explain/describe_disk.h"

static bool is_ours(const struct summary *summary, const struct identity *who)
{
	foreach (part, &summary->parts)
		if ((*part)->who.cgroup == who->cgroup &&
		    (!who->pid || !strncmp((*part)->who.process, who->process, COMM_SIZE)))
			return true;
	return false;
}

/* The disk to which it sent most requests, or NULL. */
static const char *main_disk(const struct summary *summary, const struct interval *interval)
{
	const struct disk_traffic *most = NULL;

	foreach (traffic, &interval->disks)
		if ((!most || traffic->count > most->count) && is_ours(summary, &traffic->who))
			most = traffic;
	return most ? most->disk : NULL;
}

/* The other user that moved most, after `last` in that order; or NULL. */
static const struct disk_traffic *next_user(const struct summary *summary,
					    const struct interval *interval, const char *disk,
					    const struct disk_traffic *last)
{
	const struct disk_traffic *most = NULL;

	foreach (traffic, &interval->disks)
		if (!strncmp(traffic->disk, disk, DISK_NAME_SIZE) &&
		    (!last || traffic->bytes < last->bytes ||
		     (traffic->bytes == last->bytes && traffic > last)) &&
		    (!most || traffic->bytes > most->bytes) && !is_ours(summary, &traffic->who))
			most = traffic;
	return most;
}

static const char *main_call(const struct summary *summary, const struct namer *names)
{
	const struct thread_times *most = NULL;

	foreach (part, &summary->parts)
		if ((*part)->disk_call &&
		    (!most || (*part)->ns[ACTIVITY_DISK] > most->ns[ACTIVITY_DISK]))
			most = *part;
	return most ? label_of(names, LABEL_SYSCALL, most->disk_call - 1) : "";
}

void describe_disk(struct finding *finding, const struct summary *summary,
		   const struct interval *interval, const struct namer *names)
{
	const char *disk = main_disk(summary, interval);
	struct disk_detail *detail = &finding->disk;
	const struct disk_traffic *user = NULL;

	detail->syscall =
		string_pool_add(&finding->strings, main_call(summary, names), DISK_NAME_SIZE);
	detail->device = string_pool_add(&finding->strings, disk ? disk : "", DISK_NAME_SIZE);
	if (!disk)
		return;
	foreach (traffic, &interval->disks)
		detail->bytes += strncmp(traffic->disk, disk, DISK_NAME_SIZE) ? 0 : traffic->bytes;
	while (detail->user_count < ARRAY_SIZE(detail->users) &&
	       (user = next_user(summary, interval, disk, user)) &&
	       user->bytes > DISK_USER_SHARE * detail->bytes) {
		struct party *party = &detail->users[detail->user_count++];

		*party = describe_thread(&user->who, false, names, &finding->strings);
		party->ns = user->bytes;
	}
}
