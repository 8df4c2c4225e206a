#include "probe/misses.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* For programs on perf events the kernel counts these from Linux 6.7 (dd8657894c11) on. */
uint64_t program_misses(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);
	int fd = bpf_program__fd(program);

	return fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &size) ? info.recursion_misses : 0;
}

/*
 * The start of struct bpf_link_info for a kprobe, which our headers are too old to have. `missed`
 * came with Linux 6.7 (3acf8ace6823).
 */
struct kprobe_link_info {
	uint32_t type, id, prog_id, padding;
	uint32_t perf_event_type, more_padding;
	uint64_t func_name;
	uint32_t name_len, offset;
	uint64_t addr, missed;
};

enum {
	LINK_ON_KPROBE = 3,
	LINK_ON_KRETPROBE = 4,
};

uint64_t kprobe_misses(int link)
{
	struct kprobe_link_info info = { 0 };
	uint32_t size = sizeof(info);

	if (link < 0 || bpf_obj_get_info_by_fd(link, &info, &size))
		return 0;
	return info.perf_event_type == LINK_ON_KPROBE || info.perf_event_type == LINK_ON_KRETPROBE
		       ? info.missed
		       : 0;
}
