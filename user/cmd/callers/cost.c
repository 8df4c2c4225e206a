#include "cmd/callers/cost.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "cmd/callers/breakpoints.h"
#include "probe/uprobe.h"

#define ROUNDS 12
#define CALLS 50

void cost_stepped_function(void);
void cost_emulated_function(void);

/* What a uprobe costs depends on the instruction under it, so the compiler cannot choose it. */
#if defined(__x86_64__)
#define GETPPID "__x64_sys_getppid"
__asm__(".pushsection .text\n"
	"cost_stepped_function: mov %rdi, %rax; ret\n"
	"cost_emulated_function: push %rbx; pop %rbx; ret\n"
	".popsection");
#else
#define GETPPID "__arm64_sys_getppid"
__asm__(".pushsection .text\n"
	".balign 4\n"
	"cost_stepped_function: mov x0, x1; ret\n"
	"cost_emulated_function: b cost_stepped_function\n"
	".popsection");
#endif

static void call_kernel(void)
{
	syscall(SYS_getppid);
}

/* Noise only adds time, so the quickest round counts. */
static uint64_t time_of_call_ns(void (*function)(void))
{
	uint64_t least_ns = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = monotonic_ns();

		for (int i = 0; i < CALLS; i++)
			function();

		uint64_t took_ns = monotonic_ns() - start_ns;

		least_ns = MIN(least_ns, took_ns);
	}
	return least_ns / CALLS;
}

static uint64_t added_ns(uint64_t probed_ns, void (*function)(void))
{
	uint64_t plain_ns = time_of_call_ns(function);

	return probed_ns > plain_ns ? probed_ns - plain_ns : 0;
}

uint64_t cost_of_uprobe_ns(const struct bpf_program *program, struct user_symbols *symbols,
			   bool is_stepped)
{
	void (*function)(void) = is_stepped ? cost_stepped_function : cost_emulated_function;
	struct user_place place;
	struct uprobe uprobe;

	if (!user_symbols_locate(symbols, getpid(), monotonic_ns(), (uintptr_t)function, &place))
		return 0;

	const struct uprobe_site site = { .path = "/proc/self/exe",
					  .offset = place.offset,
					  .pid = getpid() };

	if (uprobe_attach(program, &site, &uprobe))
		return 0;

	uint64_t probed_ns = time_of_call_ns(function);

	uprobe_detach(&uprobe);
	return added_ns(probed_ns, function);
}

uint64_t cost_of_breakpoint_ns(const struct bpf_program *program)
{
	int fd = breakpoint_on_self((uintptr_t)cost_stepped_function, bpf_program__fd(program));

	if (fd < 0)
		return 0;

	uint64_t probed_ns = time_of_call_ns(cost_stepped_function);

	close(fd);
	return added_ns(probed_ns, cost_stepped_function);
}

uint64_t cost_of_kprobe_ns(const struct bpf_program *program)
{
	struct bpf_link *link = bpf_program__attach_kprobe(program, false, GETPPID);

	if (!link)
		return 0;

	uint64_t probed_ns = time_of_call_ns(call_kernel);

	bpf_link__destroy(link);
	return added_ns(probed_ns, call_kernel);
}
