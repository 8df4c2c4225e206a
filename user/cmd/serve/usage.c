#include "cmd/serve/usage.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "cmd/serve/exposition.h"

uint64_t usage_of_maps(void)
{
	static const char label[] = "\nmemlock:";
	DIR *files = opendir("/proc/self/fdinfo");
	char path[PATH_MAX], text[1024];
	uint64_t bytes = 0;

	if (!files)
		return 0;
	for (const struct dirent *entry; (entry = readdir(files));) {
		const char *line = NULL;

		snprintf(path, sizeof(path), "/proc/self/fdinfo/%s", entry->d_name);
		if (!read_small_file(path, text, sizeof(text)) && strstr(text, "\nmap_type:"))
			line = strstr(text, label);
		bytes += line ? strtoull(line + strlen(label), NULL, 10) : 0;
	}
	closedir(files);
	return bytes;
}

/* The first two have the names that Prometheus's client libraries give them. */
void usage_print(FILE *out, uint64_t map_bytes)
{
	char statm[256];
	const char *resident = read_small_file("/proc/self/statm", statm, sizeof(statm))
				       ? NULL
				       : strchr(statm, ' ');

	exposition_describe(out, "process_cpu_seconds_total", "counter",
			    "CPU time of this process; its probes run in the threads they see.");
	fprintf(out, "process_cpu_seconds_total %s\n",
		exposition_seconds(clock_ns(CLOCK_PROCESS_CPUTIME_ID)).text);
	if (resident)
		exposition_single(out, "process_resident_memory_bytes", "gauge",
				  "Resident memory, with the pages of BPF maps that are mapped.",
				  strtoull(resident, NULL, 10) * sysconf(_SC_PAGESIZE));
	exposition_single(out, "wakelat_map_memory_bytes", "gauge",
			  "Kernel memory of this process's BPF maps, when it started.", map_bytes);
}
