#include "governor/page.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

int page_create(uint32_t magic, size_t size, bool clients_write, void **mapping)
{
	/* A client that could shrink a page would kill its governor with SIGBUS. */
	int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
	int fd = memfd_create(clients_write ? "wakelat-report" : "wakelat-decision",
			      MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct page_header *header = MAP_FAILED;
	int error;

	if (fd < 0)
		return -errno;
	if (!ftruncate(fd, (off_t)size))
		header = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (header != MAP_FAILED && !madvise(header, size, MADV_DONTFORK) &&
	    !fcntl(fd, F_ADD_SEALS, clients_write ? seals : seals | F_SEAL_FUTURE_WRITE)) {
		header->magic = magic;
		header->version = PAGES_VERSION;
		header->size = (uint32_t)size;
		*mapping = header;
		return fd;
	}
	error = errno;
	if (header != MAP_FAILED)
		munmap(header, size);
	close(fd);
	return -error;
}
