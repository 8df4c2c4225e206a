/* Facts about the running kernel that only its BTF has, and that CO-RE cannot ask for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "preempt_abi.h"

/* The index of a cgroup controller in css_set.subsys, or a negative errno. */
int kernel_controller_number(const char *controller);

/* Whether the kernel knows each BPF helper, such as "loop". Fails if its BTF cannot be read. */
int kernel_has_helpers(const char *const names[], size_t count, bool known[]);

struct kernel_hooks {
	bool has_sockets;     /* sk_data_ready and sock_send_length, from Linux 6.3 */
	bool has_locks;	      /* contention_begin and contention_end, from 5.19 */
	bool has_local_timer; /* these two are x86's */
	bool has_calls;
	bool has_steal_time;
	bool has_memstall_mark;
	int cast_id; /* of bpf_rdonly_cast() in the kernel's BTF; negative before Linux 6.2 */
	struct preempt_count_layout preempt_count;
};

struct kernel_hooks kernel_hooks(void);
