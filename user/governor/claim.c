#include "governor/claim.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/pages.h"

const char *default_run_dir(void)
{
	const char *dir = getenv(RUN_DIR_VARIABLE);

	return dir && *dir ? dir : DEFAULT_RUN_DIR;
}

int claim_refuse(const char *name, int owner, struct error *err)
{
	char who[32] = "";

	if (owner > 0)
		snprintf(who, sizeof(who), " (pid %d)", owner);
	return error_fail(
		err, -EBUSY,
		"the group '%s' already has a governor%s; stop it, or choose another --name", name,
		who);
}

static int read_owner(int fd)
{
	char text[16] = "";

	return pread(fd, text, sizeof(text) - 1, 0) > 0 ? (int)strtol(text, NULL, 10) : 0;
}

/* Returns 1 if the file is still the one at `path`: its last owner unlinks it as it leaves. */
static int lock(int fd, const char *path, const char *name, struct error *err)
{
	struct stat held;
	struct stat current;

	if (fstat(fd, &held) || !S_ISREG(held.st_mode) || held.st_uid)
		return error_fail(err, -EPERM, "%s is not a file of root's; remove it", path);
	if (flock(fd, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK ? claim_refuse(name, read_owner(fd), err)
					    : error_system(err, -errno, "lock %s", path);
	return !lstat(path, &current) && current.st_ino == held.st_ino;
}

int claim_take(struct claim *claim, const char *run_dir, const char *name, struct error *err)
{
	int result = 0;

	claim->fd = -1;
	if ((size_t)snprintf(claim->path, sizeof(claim->path), "%s/%s.lock", run_dir, name) >=
	    sizeof(claim->path))
		return error_system(err, -ENAMETOOLONG, "lock the group's name");
	while (!result) {
		/* Whoever can open the file can lock it, so only root may. */
		int fd = open(claim->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

		if (fd < 0)
			return error_system(err, -errno, "create %s", claim->path);
		result = lock(fd, claim->path, name, err);
		if (result > 0)
			claim->fd = fd;
		else
			close(fd);
	}
	/* The pid only serves the message above, so a full disk is no reason to fail. */
	if (result > 0 && !ftruncate(claim->fd, 0))
		dprintf(claim->fd, "%d\n", getpid());
	return result < 0 ? result : 0;
}

void claim_release(struct claim *claim)
{
	if (claim->fd < 0)
		return;
	unlink(claim->path);
	close(claim->fd);
	claim->fd = -1;
}
