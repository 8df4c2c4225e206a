/*
 * syscall(), through which Rust's standard library and C++'s atomic::wait() wait on a futex.
 *
 * A spinner watches the futex word, and fails with EAGAIN once it changes. That is what the kernel
 * would have said had the call come that much later, so a program cannot tell a spin from a delay.
 * It follows that a wake or a signal during the spin is one that came before the call.
 */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "client/preload/seccomp.h"
#include "client/preload/shim.h"

/* An arbitrary pattern: no counter or set of flags moves by it between two looks. */
#define UNLIKELY_CHANGE 0x6d2b79f5U

struct futex_wait {
	_Atomic uint32_t *word;
	int operation;
	uint32_t value;
	const struct timespec *timeout;
	long unused;
	long bitset;
};

static ALWAYS_INLINE long call_kernel(const struct futex_wait *self, uint32_t value,
				      const struct timespec *timeout)
{
	return shim_libc_syscall(SYS_futex, self->word, (long)self->operation, (long)value, timeout,
				 self->unused, self->bitset);
}

static bool changed(void *arg)
{
	const struct futex_wait *self = arg;

	return atomic_load_explicit(self->word, memory_order_relaxed) != self->value;
}

/*
 * A bad pointer must give EFAULT, not a crash. So the kernel checks every argument first, in a wait
 * for a value that the word does not hold. That overlaps with the other thread's work.
 */
static bool arguments_are_valid(const struct futex_wait *self)
{
	static const struct timespec zero;
	int saved_errno = errno;
	bool valid = call_kernel(self, self->value ^ UNLIKELY_CHANGE,
				 self->timeout ? self->timeout : &zero) &&
		     errno == EAGAIN;

	errno = saved_errno;
	return valid;
}

static ALWAYS_INLINE long park(const struct futex_wait *self, struct wait *wait,
			       const struct timespec *timeout)
{
	bool spun = wait->start_ns;
	long result;

	wait_parking(wait);
	result = call_kernel(self, self->value, timeout);
	if (!result || errno == ETIMEDOUT || errno == EINTR)
		wait_woken(wait, !result);
	else if (spun)
		wait_woken(wait, true);
	return result;
}

static ALWAYS_INLINE long futex_wait(struct futex_wait *self)
{
	bool relative = (self->operation & FUTEX_CMD_MASK) == FUTEX_WAIT;
	struct timespec left;
	struct wait wait;

	wait_begin(&wait, WAKELAT_AUTO);
	if (!wait.budget_ns || !arguments_are_valid(self))
		return park(self, &wait, self->timeout);
	if (relative) {
		shim_limit_budget(&wait, self->timeout);
	} else {
		wait.deadline = self->timeout;
		wait.deadline_clock =
			self->operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
	}
	if (wait_spin(&wait, changed, self))
		return shim_fail(EAGAIN);
	if (!relative || !self->timeout || !wait.start_ns)
		return park(self, &wait, self->timeout);
	left = shim_time_left(&wait, *self->timeout);
	return park(self, &wait, &left);
}

/* Where syscall() goes for a futex wait, seccomp and prctl. */
INTERNAL long shim_wrapped_syscall(long number, ...);

__attribute__((used)) long shim_wrapped_syscall(long number, ...)
{
	long args[SYSCALL_ARGS];
	va_list list;

	va_start(list, number);
	read_syscall_args(list, args);
	va_end(list);
	if ((int)number != SYS_futex) {
		shim_seccomp_observe((int)number, args[0], args[1], args[2]);
	} else if (shim_is_active()) {
		return futex_wait(&(struct futex_wait){
			.word = (_Atomic uint32_t *)args[0],
			.operation = (int)args[1],
			.value = (uint32_t)args[2],
			.timeout = (const struct timespec *)args[3],
			.unused = args[4],
			.bitset = args[5],
		});
	}
	return shim_libc_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

/*
 * Any other call jumps on with its registers and its stack as they came. C cannot promise that, and
 * vfork, clone and rt_sigreturn depend on it. A futex wake is spared a frame in the same way. The
 * registers that are used here are ones that a call through the PLT may change anyway.
 */
#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

/* With any other flag, a wait is not one that we know. */
#define FUTEX_FLAGS (FUTEX_PRIVATE_FLAG + FUTEX_CLOCK_REALTIME)

/* clang-format off */
#if defined(__x86_64__)
#define LANDING_PAD "endbr64\n"
#define WRAP(number) "cmp $" TEXT(number) ", %edi\n je shim_wrapped_syscall\n"
#define LOAD_FUTEX_COMMAND "cmp $" NUMBER(SYS_futex) ", %edi\n jne 2f\n mov %edx, %r11d\n and $~" NUMBER(FUTEX_FLAGS) ", %r11d\n"
#define WRAP_COMMAND(command) "cmp $" TEXT(command) ", %r11d\n je shim_wrapped_syscall\n"
#define JUMP_ON "jmp *shim_libc_syscall(%rip)\n"
#elif defined(__aarch64__)
#define LANDING_PAD "hint 34\n" /* bti c */
#define WRAP(number) "cmp w0, #" TEXT(number) "\n b.ne 1f\n b shim_wrapped_syscall\n 1:\n"
#define LOAD_FUTEX_COMMAND "cmp w0, #" NUMBER(SYS_futex) "\n b.ne 2f\n and w16, w2, #~" NUMBER(FUTEX_FLAGS) "\n"
#define WRAP_COMMAND(command) "cmp w16, #" TEXT(command) "\n b.ne 1f\n b shim_wrapped_syscall\n 1:\n"
#define JUMP_ON "adrp x16, shim_libc_syscall\n ldr x16, [x16, :lo12:shim_libc_syscall]\n br x16\n"
#endif

__asm__(".pushsection .text\n"
	".p2align 4\n"
	".globl syscall\n"
	".type syscall, %function\n"
	"syscall:\n"
	".cfi_startproc\n"
	LANDING_PAD
	LOAD_FUTEX_COMMAND
	WRAP_COMMAND(FUTEX_WAIT)
	WRAP_COMMAND(FUTEX_WAIT_BITSET)
	"2:\n"
	WRAP(SYS_seccomp)
	WRAP(SYS_prctl)
	JUMP_ON
	".cfi_endproc\n"
	".size syscall, . - syscall\n"
	".popsection\n");
/* clang-format on */
