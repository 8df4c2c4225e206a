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

	cgroup_path_owners(text, &owners);
	if (!strstr(text, owners.unit) || !strstr(text, owners.service) ||
	    !strstr(text, owners.container_id) ||
	    (*owners.unit && *text == '/' && !cgroup_path_has_unit(text, owners.unit)))
		abort();
	if ((container_log_parse(text, &name) || pod_log_parse(text, &name)) &&
	    (!strstr(text, name.id) || !strstr(text, name.namespace) || !strstr(text, name.pod) ||
	     !strstr(text, name.container)))
		abort();
	free(text);
	return 0;
}
