#include "sys/account.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * Debian and systemd give this id to no user. As nobody, we could be signalled by every other
 * daemon that has become nobody.
 */
#define OWN_ID 65521

static const struct passwd *find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);

	if (!user && !name[strspn(name, "0123456789")] && strlen(name) < 10)
		user = getpwuid(strtoul(name, NULL, 10));
	return user;
}

int account_find(const char *name, struct account *account, struct error *err)
{
	const struct passwd *user = name ? find_user(name) : NULL;

	if (name && !user)
		return error_input(err, "--user: there is no user '%s'; 'getent passwd' lists them",
				   name);
	*account = user ? (struct account){ user->pw_uid, user->pw_gid }
			: (struct account){ OWN_ID, OWN_ID };
	return 0;
}

bool account_log_in(const char *name)
{
	const struct passwd *user = find_user(name);

	return user && !setenv("HOME", user->pw_dir, 1) && !setenv("USER", user->pw_name, 1) &&
	       !setenv("LOGNAME", user->pw_name, 1) && !initgroups(user->pw_name, user->pw_gid) &&
	       !setgid(user->pw_gid) && !setuid(user->pw_uid);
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
