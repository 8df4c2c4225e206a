#include "sched/syscall_classes.h"

#include <sys/syscall.h>

/* clang-format off */
const __u8 syscall_classes[SYSCALL_CLASSES] = {
	[SYS_epoll_pwait] = CLASS_LISTEN, [SYS_epoll_pwait2] = CLASS_LISTEN, [SYS_ppoll] = CLASS_POLL,
	[SYS_pselect6] = CLASS_POLL, [SYS_accept] = CLASS_LISTEN, [SYS_accept4] = CLASS_LISTEN,
	[SYS_recvfrom] = CLASS_POLL, [SYS_recvmsg] = CLASS_POLL, [SYS_recvmmsg] = CLASS_POLL,
	[SYS_msgrcv] = CLASS_POLL, [SYS_mq_timedreceive] = CLASS_POLL,

	[SYS_read] = CLASS_READ, [SYS_readv] = CLASS_READ, [SYS_splice] = CLASS_READ,
	[SYS_write] = CLASS_WRITE, [SYS_writev] = CLASS_WRITE, [SYS_sendfile] = CLASS_WRITE,
	[SYS_sendto] = CLASS_SEND, [SYS_sendmsg] = CLASS_SEND, [SYS_sendmmsg] = CLASS_SEND,
	[SYS_connect] = CLASS_CONNECT, [SYS_shutdown] = CLASS_CONNECT, [SYS_close] = CLASS_CONNECT,

	[SYS_pread64] = CLASS_FILE, [SYS_pwrite64] = CLASS_FILE, [SYS_preadv] = CLASS_FILE,
	[SYS_pwritev] = CLASS_FILE, [SYS_preadv2] = CLASS_FILE, [SYS_pwritev2] = CLASS_FILE,
	[SYS_fsync] = CLASS_FILE, [SYS_fdatasync] = CLASS_FILE, [SYS_sync] = CLASS_FILE,
	[SYS_syncfs] = CLASS_FILE, [SYS_sync_file_range] = CLASS_FILE, [SYS_msync] = CLASS_FILE,
	[SYS_fallocate] = CLASS_FILE, [SYS_ftruncate] = CLASS_FILE, [SYS_openat] = CLASS_FILE,
	[SYS_unlinkat] = CLASS_FILE, [SYS_renameat] = CLASS_FILE, [SYS_renameat2] = CLASS_FILE,
	[SYS_mkdirat] = CLASS_FILE, [SYS_newfstatat] = CLASS_FILE, [SYS_statx] = CLASS_FILE,
	[SYS_getdents64] = CLASS_FILE, [SYS_copy_file_range] = CLASS_FILE, [SYS_io_submit] = CLASS_FILE,

	[SYS_futex] = CLASS_FUTEX, [SYS_flock] = CLASS_FILE_LOCK, [SYS_fcntl] = CLASS_FILE_LOCK,
	[SYS_semop] = CLASS_SEMAPHORE, [SYS_semtimedop] = CLASS_SEMAPHORE,
	[SYS_futex_waitv] = CLASS_SEMAPHORE,

	[SYS_io_uring_enter] = CLASS_AWAIT, [SYS_io_getevents] = CLASS_AWAIT, [SYS_io_pgetevents] = CLASS_AWAIT,
	[SYS_clone] = CLASS_CHILD, [SYS_clone3] = CLASS_CHILD,

	[SYS_nanosleep] = CLASS_SLEEP, [SYS_clock_nanosleep] = CLASS_SLEEP,
	[SYS_kill] = CLASS_SIGNAL, [SYS_tkill] = CLASS_SIGNAL, [SYS_tgkill] = CLASS_SIGNAL,
	[SYS_rt_sigqueueinfo] = CLASS_SIGNAL, [SYS_rt_tgsigqueueinfo] = CLASS_SIGNAL,
	[SYS_pidfd_send_signal] = CLASS_SIGNAL,

	/* Newer architectures have only the successors of these. */
#ifdef SYS_poll
	[SYS_poll] = CLASS_POLL, [SYS_select] = CLASS_POLL, [SYS_epoll_wait] = CLASS_LISTEN,
	[SYS_open] = CLASS_FILE, [SYS_unlink] = CLASS_FILE, [SYS_rename] = CLASS_FILE,
	[SYS_mkdir] = CLASS_FILE, [SYS_stat] = CLASS_FILE, [SYS_lstat] = CLASS_FILE, [SYS_vfork] = CLASS_CHILD,
#endif
};
/* clang-format on */
