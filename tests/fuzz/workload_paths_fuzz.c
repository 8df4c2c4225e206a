/* Whatever a cgroup's path or a log's name is taken to say is part of it. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "sys/workload_paths.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = strndup((const char *)bytes, size);
	struct cgroup_owners owners;
	struct log_name name;

	cgroup_path_owners(text, SIZE_MAX, &owners);
	if (!strstr(text, owners.container_id) ||
	    (!*owners.tenant &&
	     (!strstr(text, owners.unit) || !strstr(text, owners.service) ||
	      (*owners.unit && *text == '/' && !unit_fit(text, &owners, owners.unit)))))
		abort();
	if (size <= COMM_SIZE &&
	    workload_form(bare_workload_name(text, size % 2).text) != FORM_OF_PROCESS)
		abort();
	if ((container_log_parse(text, &name) || pod_log_parse(text, &name)) &&
	    (!strstr(text, name.id) || !strstr(text, name.namespace) || !strstr(text, name.pod) ||
	     !strstr(text, name.container)))
		abort();
	free(text);
	return 0;
}
