#include "serve/privileges.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

int account_find(const char *name, struct account *account, struct error *err)
{
	const struct passwd *user = name ? getpwnam(name) : NULL;

	if (name && !user)
		return error_input(err, "--user: there is no user '%s'", name);
	*account = user ? (struct account){ user->pw_uid, user->pw_gid }
			: (struct account){ NOBODY, NOBODY };
	return 0;
}

int account_become(const struct account *account, struct error *err)
{
	if (account->uid == geteuid())
		return 0;
	if (setgroups(0, NULL) || setresgid(account->gid, account->gid, account->gid) ||
	    setresuid(account->uid, account->uid, account->uid))
		return error_fail(err, -errno,
				  "cannot become user %u: %s; grant CAP_SETUID and CAP_SETGID, or "
				  "name the present user with --user",
				  account->uid, strerror(errno));
	return 0;
}

int capabilities_drop(struct error *err)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) || syscall(SYS_capset, &header, none))
		return error_system(err, -errno, "give up capabilities");
	return 0;
}
