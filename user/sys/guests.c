#include "sys/guests.h"

#include <string.h>

#include "base/array.h"

#define DASH "\\x2d" /* as systemd writes one inside a name */
#define SHORT_ID "????????????"
#define SHORT_UUID "????????"

enum {
	TASK_ID_DIGITS = 32
};

/*
 * A pattern is for the end of a path, and the first that fits wins. What stands in brackets is the
 * name. '*' is any bytes of one cgroup's name, '?' one of them, '#' a number, and '%' an ECS task's
 * id. A row without a runtime keeps a path from the rows below it.
 */
static const struct {
	const char *runtime;
	const char *pattern;
} rules[] = {
	{ "qemu", "machine-qemu" DASH "#" DASH "(*).scope" }, /* libvirt */
	{ "qemu", "qemu-#-(*).libvirt-qemu" },		      /* libvirt without systemd */
	{ "qemu", "qemu.slice/(#).scope" },		      /* Proxmox */
	{ "lxc", "machine-lxc" DASH "#" DASH "(*).scope" },   /* libvirt */
	{ "lxc", "lxc.payload.(*)" },			      /* LXC 4, LXD and Incus */
	{ "lxc", "lxc.payload/(*)" },			      /* LXC 3 */
	{ "lxc", "lxc/(*)" },				      /* Proxmox, and LXC 2 */
	{ "nspawn", "systemd-nspawn@(*).service" },
	{ "ecs", "ecs/%/(%-#)" }, /* Fargate */
	{ "ecs", "ecs/(%/" SHORT_ID ")*" },
	{ "ecs", "ecs/*/(%/" SHORT_ID ")*" },
	{ "ecs", "ecstasks-(%).slice(/)*-(" SHORT_ID ")*.scope" },
	{ "nomad", "nomad.slice/*.slice/(" SHORT_UUID ")-*(.*).scope" },
	{ "nomad", "nomad.slice/(" SHORT_UUID ")-*(.*).scope" },
	{ "nomad", "nomad/*/(" SHORT_UUID ")-*(.*)" },
	{ "nomad", "nomad/(" SHORT_UUID ")-*(.*)" },
	{ "slurm", "*slurmstepd.scope/job_(#)" },
	{ "slurm", "slurm*/uid_#/job_(#)" },
	{ NULL, "libpod-*.scope" },
	{ NULL, "docker-*.scope" },
	{ "machine", "machine.slice/machine-(*).scope" }, /* whatever else machinectl lists */
	{ "machine", "machine.slice/(*).scope" },
};

/* How many bytes the pattern's first character stands for at `text`, at least and at most. */
static void measure(char wanted, const char *text, const char *end, size_t *least, size_t *most)
{
	size_t left = end - text;

	*least = wanted == '*' ? 0 : wanted == '%' ? TASK_ID_DIGITS : 1;
	if (wanted == '*')
		*most = strcspn(text, "/");
	else if (wanted == '#')
		*most = strspn(text, "0123456789");
	else if (wanted == '%')
		*most = MIN(strspn(text, "0123456789abcdef"), TASK_ID_DIGITS);
	else
		*most = wanted == '?' ? *text != '/' : *text == wanted;
	*most = MIN(*most, left);
}

struct attempt {
	const char *end;
	char *name;
};

/* NOLINTNEXTLINE(misc-no-recursion): it goes as deep as the pattern is long */
static bool fits(const struct attempt *attempt, const char *pattern, const char *text, size_t kept,
		 bool keeps)
{
	size_t least, most;

	for (; *pattern == '(' || *pattern == ')'; pattern++)
		keeps = *pattern == '(';
	if (!*pattern) {
		attempt->name[kept] = '\0';
		return text == attempt->end && kept;
	}
	measure(*pattern, text, attempt->end, &least, &most);
	for (size_t length = least; length <= most && (!keeps || kept + length <= NAME_MAX);
	     length++) {
		if (!fits(attempt, pattern + 1, text + length, kept + keeps * length, keeps))
			continue;
		memcpy(attempt->name + kept, text, keeps * length);
		return true;
	}
	return false;
}

/* Where as many cgroups' names begin as the pattern has; NULL if the path has fewer. */
static const char *start_for(const char *pattern, const char *path, const char *end)
{
	do {
		end = memrchr(path, '/', end - path);
		pattern = strchr(pattern + 1, '/');
	} while (end && pattern);
	return end ? end + 1 : NULL;
}

static void restore_dashes(char *name)
{
	while ((name = strstr(name, DASH))) {
		*name++ = '-';
		memmove(name, name + strlen(DASH) - 1, strlen(name + strlen(DASH) - 1) + 1);
	}
}

bool guest_of_cgroup(const char *path, size_t length, struct guest *guest)
{
	const struct attempt attempt = { path + length, guest->name };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		const char *start = start_for(rules[i].pattern, path, attempt.end);

		guest->runtime = rules[i].runtime;
		if (!start || !fits(&attempt, rules[i].pattern, start, 0, !guest->runtime))
			continue;
		restore_dashes(guest->name);
		return guest->runtime;
	}
	return false;
}

bool has_guest_prefix(const char *name)
{
	size_t length = strcspn(name, ":");

	for (size_t i = 0; name[length] && i < ARRAY_SIZE(rules); i++)
		if (rules[i].runtime && strlen(rules[i].runtime) == length &&
		    !strncmp(name, rules[i].runtime, length))
			return true;
	return false;
}
