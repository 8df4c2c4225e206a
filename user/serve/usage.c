#include "serve/usage.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "serve/exposition.h"

uint64_t usage_of_maps(void)
{
	static const char label[] = "\nmemlock:";
	uint64_t bytes = 0;
	char text[1024];
	glob_t files;

	if (glob("/proc/self/fdinfo/*", GLOB_NOSORT, NULL, &files))
		return 0;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		const char *line = NULL;

		if (!read_small_file(files.gl_pathv[i], text, sizeof(text)) &&
		    strstr(text, "\nmap_type:"))
			line = strstr(text, label);
		bytes += line ? strtoull(line + strlen(label), NULL, 10) : 0;
	}
	globfree(&files);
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
