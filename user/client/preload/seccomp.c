#include "client/preload/seccomp.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "client/preload/shim.h"
#include "client/raw_syscall.h"

#define ALL_FILTERS UINT_MAX
#define COUNT_LABEL "\nSeccomp_filters:\t"

static unsigned int vouched_filters;
static _Atomic bool installed_own;

/* Not strtoul(), which newer glibc headers turn into a symbol that musl lacks. */
static unsigned int leading_number(const char *text)
{
	unsigned int number = 0;

	for (; *text >= '0' && *text <= '9' && number < USHRT_MAX; text++)
		number = 10 * number + (unsigned int)(*text - '0');
	return number;
}

bool shim_seccomp_start(void)
{
	const char *value = secure_getenv(SECCOMP_VARIABLE);

	if (value)
		vouched_filters = strcmp(value, "all") ? leading_number(value) : ALL_FILTERS;
	return !installed_own || vouched_filters == ALL_FILTERS;
}

/* Filters that came through exec allow these three calls, as ld.so made them. */
static unsigned int count_filters(void)
{
	static char status[4096]; /* the link's lock guards it */
	long fd = raw_syscall(SYS_openat, AT_FDCWD, (long)"/proc/thread-self/status",
			      O_RDONLY | O_CLOEXEC, 0, 0, 0);
	long size =
		fd < 0 ? 0 : raw_syscall(SYS_read, fd, (long)status, sizeof(status) - 1, 0, 0, 0);
	const char *label;

	if (fd >= 0)
		raw_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
	status[size > 0 ? size : 0] = '\0';
	label = strstr(status, COUNT_LABEL);
	if (label && label[strlen(COUNT_LABEL)])
		return leading_number(label + strlen(COUNT_LABEL));
	/* Without /proc, the kernel tells only whether there is any. */
	return raw_syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0, 0) != SECCOMP_MODE_DISABLED;
}

bool shim_seccomp_allows(void)
{
	if (vouched_filters == ALL_FILTERS || count_filters() <= vouched_filters)
		return true;
	shim_state.active = false;
	return false;
}

/* libseccomp probes for features with calls that must fail: no program, or strict with a flag. */
static bool installs_filter(long number, long a, long b, long c)
{
	if (number == SYS_prctl)
		return (int)a == PR_SET_SECCOMP && (b == SECCOMP_MODE_STRICT || c);
	return ((int)a == SECCOMP_SET_MODE_FILTER && c) ||
	       ((int)a == SECCOMP_SET_MODE_STRICT && !(int)b);
}

void shim_seccomp_observe(long number, long a, long b, long c)
{
	if (vouched_filters == ALL_FILTERS || !installs_filter(number, a, b, c))
		return;
	installed_own = true;
	shim_state.active = false;
}

/* On both architectures a variadic caller passes integers as any other does. */
int shim_prctl(int option, long b, long c, long d, long e) EXPORTED_AS("prctl");

int shim_prctl(int option, long b, long c, long d, long e)
{
	shim_seccomp_observe(SYS_prctl, option, b, c);
	/* An allocator names its mappings with prctl(), before dlsym() can be called. */
	if (!shim_libc.found)
		return (int)shim_libc_syscall(SYS_prctl, (long)option, b, c, d, e);
	return shim_libc.prctl(option, b, c, d, e);
}
