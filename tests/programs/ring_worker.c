/* Makes io_uring start a worker thread, and wakes it a few times. Exits with 77 if it cannot. */
#include "programs/ring.h"

int main(void)
{
	struct ring ring;

	if (syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 }) < 0)
		return 77;
	ring_open(&ring);
	for (int i = 0; i < 10; i++) {
		ring_add(&ring, IORING_OP_NOP, 0, NULL, 0);
		ring.entries[i].flags = IOSQE_ASYNC;
		must(!ring_wait(&ring).result, "a request that does nothing");
		usleep(1000);
	}
	return 0;
}
