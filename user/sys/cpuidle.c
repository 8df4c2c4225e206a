#include "sys/cpuidle.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

static struct cpu_path path_of(unsigned int cpu, const char *file)
{
	struct cpu_path path;

	snprintf(path.text, sizeof(path.text), "/sys/devices/system/cpu/cpu%u/%s", cpu, file);
	return path;
}

static bool file_reads(struct cpu_path path, const char *expected)
{
	char text[32];

	return !read_small_file(path.text, text, sizeof(text)) && !strcmp(text, expected);
}

static bool has_poll_state(unsigned int cpu)
{
	return file_reads(path_of(cpu, "cpuidle/state0/name"), "POLL");
}

static bool was_booted_to_poll(void)
{
	char line[4096], *rest = line, *word;

	if (read_small_file("/proc/cmdline", line, sizeof(line)))
		return false;
	while ((word = strsep(&rest, " ")))
		if (!strcmp(word, "idle=poll") || !strcmp(word, "nohlt"))
			return true;
	return false;
}

/* The device reads as the tightest limit that anybody holds. Only root may open it. */
static bool is_asked_to_poll(void)
{
	int fd = open(CPU_LATENCY_DEVICE, O_RDONLY | O_CLOEXEC);
	int32_t limit = -1;
	bool is_asked = read(fd, &limit, sizeof(limit)) == sizeof(limit) && !limit;
	int cpu = 0, cpus = get_nprocs_conf();

	close_if_open(fd);
	while (cpu < cpus && file_reads(cpu_limit_path(cpu), CPU_LIMIT_POLL))
		cpu++;
	return is_asked || cpu == cpus;
}

enum idle_support idle_support(void)
{
	if (was_booted_to_poll())
		return IDLE_ALWAYS_POLLS;
	if (access(path_of(0, "cpuidle/state1").text, F_OK))
		return has_poll_state(0) ? IDLE_ALWAYS_POLLS : IDLE_CANNOT_POLL;
	if (!geteuid() &&
	    (access(CPU_LATENCY_DEVICE, W_OK) || access(cpu_limit_path(0).text, W_OK)))
		return IDLE_OUT_OF_REACH;
	if (is_asked_to_poll())
		return IDLE_ALREADY_ASKED;
	if (has_poll_state(0) && file_reads(path_of(0, "cpuidle/state0/disable"), "0"))
		return IDLE_CAN_POLL;
	return IDLE_CAN_STAY_SHALLOW;
}

const char *idle_support_text(enum idle_support support)
{
	static const char *const texts[] = {
		[IDLE_CAN_POLL] = "idle CPUs can be asked to poll",
		[IDLE_CAN_STAY_SHALLOW] =
			"idle CPUs cannot poll here, and can only be kept out of deep sleep",
		[IDLE_ALREADY_ASKED] = "another program has already asked idle CPUs to poll",
		[IDLE_ALWAYS_POLLS] = "this kernel's idle CPUs always poll",
		[IDLE_CANNOT_POLL] =
			"with no cpuidle driver, as in an ordinary KVM guest, CPUs cannot poll",
		[IDLE_OUT_OF_REACH] = ("idle CPUs cannot be asked to poll without a writable /sys "
				       "and " CPU_LATENCY_DEVICE),
	};

	return texts[support];
}

struct cpu_path cpu_limit_path(unsigned int cpu)
{
	return path_of(cpu, "power/pm_qos_resume_latency_us");
}

uint64_t cpu_polled_ns(unsigned int cpu)
{
	char text[32];

	if (!has_poll_state(cpu) ||
	    read_small_file(path_of(cpu, "cpuidle/state0/time").text, text, sizeof(text)))
		return 0;
	return strtoull(text, NULL, 10) * NS_PER_US;
}
