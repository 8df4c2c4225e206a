/* Preloaded, it makes the kernel seem to be one whose return probes kill programs under seccomp,
 * or the one of $RELEASE. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int uname(struct utsname *system)
{
	int result = (int)syscall(SYS_uname, system);

	snprintf(system->release, sizeof(system->release), "%s", getenv("RELEASE") ?: "6.12.9");
	return result;
}
