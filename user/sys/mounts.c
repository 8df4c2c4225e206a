#include "sys/mounts.h"

#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statfs.h>

static int mount_if_absent(const char *type, unsigned long magic, const char *path,
			   const char *options, struct error *err)
{
	struct statfs status;

	if (!statfs(path, &status) && (unsigned long)status.f_type == magic)
		return 0;
	if (!mount(type, path, type, MS_NOSUID | MS_NODEV | MS_NOEXEC, options))
		return 0;
	return error_fail(err, -errno,
			  "%s is not mounted and cannot be (%s); as root, run: mount -t %s %s %s",
			  path, strerror(errno), type, type, path);
}

int mount_bpffs(struct error *err)
{
	return mount_if_absent("bpf", BPF_FS_MAGIC, BPFFS_PATH, "mode=0700", err);
}

int mount_tracefs(struct error *err)
{
	return mount_if_absent("tracefs", TRACEFS_MAGIC, TRACEFS_PATH, NULL, err);
}

bool proc_hides_processes(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	bool hides = false;

	if (!mounts)
		return false;
	/* The kernel shows the option only when it is on, and the last mount is the one on top. */
	for (const struct mntent *mount; (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_dir, "/proc"))
			hides = hasmntopt(mount, "hidepid");
	endmntent(mounts);
	return hides;
}
