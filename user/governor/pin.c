#include "governor/pin.h"

#include <bpf/bpf.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "client/pages.h"
#include "sys/mounts.h"
#include "governor/claim.h"
#include "sys/directory.h"
#include "sys/process.h"

struct pin {
	struct directory dir;
	char path[PATH_MAX + sizeof(DECISIONS_FILE)];
	int fd;
	struct stat file; /* what was at `path` when we last looked */
	bool foreign;	  /* that is not our map */
	bool created;
	bool entered;
	uint32_t pid;
	struct wakelat_group group;
};

static int prepare_directory(struct directory *dir, const char *path, struct error *err)
{
	struct statfs system;
	int result = directory_prepare(dir, path, "--pin-dir", err);

	if (result || (!statfs(dir->path, &system) && system.f_type == BPF_FS_MAGIC))
		return result;
	directory_undo(dir);
	return error_input(err,
			   "%s is not on a bpffs; give --pin-dir a directory under " BPFFS_PATH
			   ", or mount one with 'mount -t bpf bpf DIR'",
			   path);
}

/* Returns the map at the path, where it first pins `spare` if there is none. */
static int open_or_pin(struct pin *pin, int spare, struct error *err)
{
	int result = bpf_obj_pin(spare, pin->path);

	if (result && result != -EEXIST)
		return error_system(err, result, "pin the map at %s", pin->path);
	pin->created |= !result;
	if (lstat(pin->path, &pin->file))
		return error_system(err, -errno, "open the pinned map %s", pin->path);
	return decisions_open(pin->dir.path, DECISIONS_WRITE, err);
}

static int attach(struct pin *pin, const char *dir, struct error *err)
{
	int result = strncmp(dir, BPFFS_PATH, strlen(BPFFS_PATH)) ? 0 : mount_bpffs(err);
	int spare;

	if (!result)
		result = prepare_directory(&pin->dir, dir, err);
	if (result)
		return result;
	snprintf(pin->path, sizeof(pin->path), "%s/" DECISIONS_FILE, pin->dir.path);
	spare = decisions_create(err);
	if (spare < 0)
		return spare;
	pin->fd = open_or_pin(pin, spare, err);
	close(spare);
	return pin->fd < 0 ? pin->fd : 0;
}

int pin_open(const char *dir, struct pin **out, struct error *err)
{
	struct pin *pin = calloc(1, sizeof(*pin));
	int result;

	if (!pin)
		return error_no_memory(err);
	pin->fd = -1;
	pin->pid = (uint32_t)getpid();
	result = attach(pin, dir, err);
	if (result)
		pin_close(pin, true);
	else
		*out = pin;
	return result;
}

static void leave(const struct pin *pin)
{
	struct wakelat_decision entry;

	if (pin->entered && !bpf_map_lookup_elem(pin->fd, &pin->group, &entry) &&
	    entry.owner_pid == pin->pid)
		bpf_map_delete_elem(pin->fd, &pin->group);
}

void pin_close(struct pin *pin, bool failed_start)
{
	struct wakelat_group any;

	if (!pin)
		return;
	leave(pin);
	/* A governor that opened it just now will pin it again. */
	if (failed_start && pin->created && bpf_map_get_next_key(pin->fd, NULL, &any))
		unlink(pin->path);
	if (failed_start)
		directory_undo(&pin->dir);
	close_if_open(pin->fd);
	free(pin);
}

static bool is_live(const struct wakelat_decision *entry)
{
	return entry->valid_until_ns > monotonic_ns() && process_lives((pid_t)entry->owner_pid);
}

/* Crashed governors leave entries, which matter only once the map is full. */
static int evict_dead(const struct pin *pin, struct error *err)
{
	struct decision_entry *entries = calloc(WAKELAT_GROUPS_MAX, sizeof(*entries));
	int count = entries ? decisions_list(pin->fd, entries, err) : error_no_memory(err);

	for (int i = 0; i < count; i++)
		if (!is_live(&entries[i].decision))
			bpf_map_delete_elem(pin->fd, &entries[i].group);
	free(entries);
	return count < 0 ? count : 0;
}

int pin_enter(struct pin *pin, const char *name, struct error *err)
{
	const struct machine_status parked = { .state = STATE_OFF };
	struct wakelat_decision entry;

	pin->group = (struct wakelat_group){ 0 };
	snprintf(pin->group.name, sizeof(pin->group.name), "%s", name);
	/* The lock on the name does not reach a governor with another --run-dir. */
	if (!bpf_map_lookup_elem(pin->fd, &pin->group, &entry) && entry.owner_pid != pin->pid &&
	    is_live(&entry))
		return claim_refuse(name, (int)entry.owner_pid, err);
	pin->entered = true;
	return pin_publish(pin, &parked, monotonic_ns() + LEASE_NS, err);
}

int pin_publish(struct pin *pin, const struct machine_status *status, uint64_t valid_until_ns,
		struct error *err)
{
	const struct wakelat_decision entry = {
		.version = WAKELAT_DECISION_VERSION,
		.state = status->state,
		.dispatcher_spin_ns = status->roles[DISPATCHER].spin_ns,
		.worker_spin_ns = status->roles[WORKER].spin_ns,
		.period = status->periods,
		.valid_until_ns = valid_until_ns,
		.owner_pid = pin->pid,
		.idle_poll = status->idle_poll.is_on,
	};
	int result = bpf_map_update_elem(pin->fd, &pin->group, &entry, BPF_ANY);

	if (result == -E2BIG && !evict_dead(pin, err))
		result = bpf_map_update_elem(pin->fd, &pin->group, &entry, BPF_ANY);
	if (result == -E2BIG)
		return error_fail(err, result,
				  "%s already holds %d live groups; choose another --pin-dir",
				  pin->path, WAKELAT_GROUPS_MAX);
	return result ? error_system(err, result, "write to the pinned map %s", pin->path) : 0;
}

int pin_repin(struct pin *pin, struct error *err)
{
	struct directory dir;
	struct stat now;
	int fd;

	if (!lstat(pin->path, &now) && now.st_ino == pin->file.st_ino &&
	    now.st_dev == pin->file.st_dev && !pin->foreign)
		return 0;
	fd = prepare_directory(&dir, pin->dir.path, err);
	if (!fd)
		fd = open_or_pin(pin, pin->fd, err);
	pin->foreign = fd < 0;
	if (fd < 0)
		return fd;
	leave(pin);
	close(pin->fd);
	pin->fd = fd;
	return 0;
}
