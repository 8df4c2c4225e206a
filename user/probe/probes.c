#include "probe/probes.h"

#include <bpf/libbpf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probe/diagnose.h"
#include "probe/rehearse.h"

/* About what a load needs. */
enum {
	SPARE_DESCRIPTORS = 96, /* more than the maps and programs of any object */
	SPARE_BYTES = 32 << 20,
};

int probes_begin(struct error *err)
{
	if (!getenv("WAKELAT_DEBUG"))
		libbpf_set_print(NULL);
	return diagnose_btf(err) || diagnose_privilege(err) || diagnose_time_namespace(err) ? -EPERM
											    : 0;
}

/* libbpf's own codes mean a broken object. Ours are sound, so libelf lacked memory. */
int probes_open_errno(void)
{
	return errno >= __LIBBPF_ERRNO__START ? -ENOMEM : -errno;
}

int probes_open_failed(struct error *err)
{
	return diagnose_failure(probes_open_errno(), "open the BPF programs", err);
}

/* Returns the errno of a shortage of descriptors or memory, or else `code`. */
static int shortage_or(int code)
{
	void *memory =
		mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fds[SPARE_DESCRIPTORS], count = 0;

	if (memory == MAP_FAILED)
		return -ENOMEM;
	munmap(memory, SPARE_BYTES);
	while (count < SPARE_DESCRIPTORS && (fds[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
		count++;
	if (count < SPARE_DESCRIPTORS)
		code = -errno;
	while (count)
		close(fds[--count]);
	return code;
}

static bool globals_are_mapped(const struct bpf_object_skeleton *skeleton)
{
	for (int i = 0; i < skeleton->map_cnt; i++) {
		const struct bpf_map_skeleton *map =
			(const void *)((const char *)skeleton->maps +
				       (size_t)i * skeleton->map_skel_sz);

		if (map->mmaped && !*map->mmaped &&
		    (strstr(map->name, ".bss") || strstr(map->name, ".data")))
			return false;
	}
	return true;
}

static unsigned int bit_of(const struct bpf_object_skeleton *skeleton)
{
	if (!strcmp(skeleton->name, "hist_bpf"))
		return OBJECT_OF_HIST;
	return strcmp(skeleton->name, "callers_bpf") ? OBJECT_OF_SCHED : OBJECT_OF_CALLERS;
}

/*
 * When one of libbpf's feature probes fails for want of memory or descriptors, it takes the kernel
 * to be old. It then fails later with an unrelated errno, or leaves the globals unmapped.
 */
int probes_load(struct bpf_object_skeleton *skeleton, struct error *err)
{
	int result;

	rehearse_maps(*skeleton->obj);
	result = bpf_object__load_skeleton(skeleton);
	if (result)
		result = shortage_or(result);
	else if (!globals_are_mapped(skeleton))
		result = -ENOMEM;
	if (result == -EINVAL && diagnose_helpers(bit_of(skeleton), err))
		return result;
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
