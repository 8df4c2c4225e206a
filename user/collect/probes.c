#include "collect/probes.h"

#include <bpf/libbpf.h>
#include <stdlib.h>

#include "collect/diagnose.h"

int probes_begin(struct error *err)
{
	if (!getenv("WAKELAT_DEBUG"))
		libbpf_set_print(NULL);
	return diagnose_btf(err) || diagnose_privilege(err) ? -EPERM : 0;
}

int probes_open_failed(struct error *err)
{
	return diagnose_failure(-errno, "open the BPF programs", err);
}

int probes_load(struct bpf_object_skeleton *skeleton, struct error *err)
{
	int result = bpf_object__load_skeleton(skeleton);

	return result ? diagnose_failure(result, "load the BPF programs", err) : 0;
}

int probes_attach(struct bpf_object_skeleton *skeleton, struct error *err)
{
	int result = bpf_object__attach_skeleton(skeleton);

	return result ? diagnose_failure(result, "attach the BPF programs", err) : 0;
}

int probes_start(struct bpf_object_skeleton *skeleton, struct error *err)
{
	int result = probes_load(skeleton, err);

	return result ? result : probes_attach(skeleton, err);
}
