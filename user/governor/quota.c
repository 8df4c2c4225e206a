#include "governor/quota.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "base/vector.h"
#include "sys/cgroup.h"

#define SETTING_SIZE 64

struct process_clock {
	pid_t pid;
	clockid_t id;
	uint64_t last_ns; /* 0 until it is read */
};

struct quota_meter {
	struct quota quota;
	int stat_fd;	/* cpu.stat */
	int cpuacct_fd; /* cpuacct.usage, where v1 mounts both controllers together */
	uint64_t used_ns;
	uint64_t throttles;
	VECTOR(struct process_clock) clocks;
};

static bool read_setting(const char *directory, const char *name, char text[SETTING_SIZE])
{
	char path[PATH_MAX + NAME_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return !read_small_file(path, text, SETTING_SIZE);
}

static double cpus_of(const struct quota *quota)
{
	return (double)quota->ns / (double)quota->period_ns;
}

void quota_tighten(struct quota *quota, const char *directory)
{
	char text[SETTING_SIZE];
	char *rest;
	long quota_us = 0;
	long period_us = 0;

	/* No limit is "max" in v2 and -1 in v1. */
	if (read_setting(directory, "cpu.max", text)) {
		quota_us = strtol(text, &rest, 10);
		period_us = strtol(rest, NULL, 10);
	} else if (read_setting(directory, "cpu.cfs_quota_us", text)) {
		quota_us = strtol(text, NULL, 10);
		if (quota_us > 0 && read_setting(directory, "cpu.cfs_period_us", text))
			period_us = strtol(text, NULL, 10);
	}
	if (quota_us <= 0 || period_us <= 0 ||
	    (quota->ns && (double)quota_us / (double)period_us >= cpus_of(quota)))
		return;
	quota->ns = (uint64_t)quota_us * NS_PER_US;
	quota->period_ns = (uint64_t)period_us * NS_PER_US;
	snprintf(quota->directory, sizeof(quota->directory), "%s", directory);
}

static void visit(const char *directory, void *quota)
{
	quota_tighten(quota, directory);
}

struct quota quota_of_process(pid_t pid)
{
	struct quota quota = { 0 };

	cgroups_of_process(pid, visit, &quota);
	return quota;
}

unsigned int quota_whole_cpus(const struct quota *quota)
{
	if (!quota->ns)
		return 0;
	return (unsigned int)MIN(MAX(quota->ns / quota->period_ns, 1), FASTPATH_CPUS_LIMIT);
}

struct quota_meter *quota_meter_new(void)
{
	struct quota_meter *meter = calloc(1, sizeof(*meter));

	if (meter)
		meter->stat_fd = meter->cpuacct_fd = -1;
	return meter;
}

void quota_meter_free(struct quota_meter *meter)
{
	if (!meter)
		return;
	quota_meter_follow(meter, &(struct quota){ 0 });
	free(meter->clocks.items);
	free(meter);
}

static int open_in(const struct quota *quota, const char *name)
{
	char path[PATH_MAX + NAME_MAX];

	snprintf(path, sizeof(path), "%s/%s", quota->directory, name);
	return quota->ns ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static void read_text(int fd, char *text, size_t size)
{
	ssize_t length = fd < 0 ? 0 : pread(fd, text, size - 1, 0);

	text[MAX(length, 0)] = '\0';
}

static uint64_t number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

/* `used_ns` is 0 if the cgroup does not say. */
static void read_cgroup(struct quota_meter *meter)
{
	char text[1024];

	read_text(meter->stat_fd, text, sizeof(text));
	meter->throttles = number_after(text, "nr_throttled ");
	meter->used_ns = number_after(text, "usage_usec ") * NS_PER_US;
	if (meter->used_ns)
		return;
	read_text(meter->cpuacct_fd, text, sizeof(text));
	meter->used_ns = strtoull(text, NULL, 10);
}

/* It opens the files anew each time, as the cgroup may have been removed and made again. */
void quota_meter_follow(struct quota_meter *meter, const struct quota *quota)
{
	close_if_open(meter->stat_fd);
	close_if_open(meter->cpuacct_fd);
	meter->quota = *quota;
	meter->stat_fd = open_in(quota, "cpu.stat");
	meter->cpuacct_fd = open_in(quota, "cpuacct.usage");
	read_cgroup(meter);
}

static uint64_t advance(struct process_clock *clock)
{
	uint64_t before_ns = clock->last_ns;
	struct timespec now;

	if (clock_gettime(clock->id, &now))
		return 0;
	clock->last_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
	return clock->last_ns - MIN(before_ns, clock->last_ns);
}

void quota_meter_clear_processes(struct quota_meter *meter)
{
	meter->clocks.count = 0;
}

void quota_meter_add_process(struct quota_meter *meter, pid_t pid)
{
	struct process_clock clock = { .pid = pid };

	if (!meter->quota.ns || meter->used_ns)
		return;
	for (size_t i = meter->clocks.count; i--;)
		if (meter->clocks.items[i].pid == pid)
			return;
	if (clock_getcpuclockid(pid, &clock.id))
		return;
	advance(&clock);
	vector_push(&meter->clocks, clock);
}

void quota_meter_read(struct quota_meter *meter, struct period *period)
{
	const uint64_t used_ns = meter->used_ns;
	const uint64_t throttles = meter->throttles;

	if (!meter->quota.ns)
		return;
	read_cgroup(meter);
	period->quota_ns = meter->quota.ns;
	period->quota_period_ns = meter->quota.period_ns;
	period->throttled = meter->throttles > throttles;
	period->quota_used_ns = meter->used_ns - MIN(used_ns, meter->used_ns);
	for (size_t i = 0; !meter->used_ns && i < meter->clocks.count; i++)
		period->quota_used_ns += advance(&meter->clocks.items[i]);
}
