#include "symbols/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/files.h"
#include "symbols/image_parts.h"

#define BUILD_ID_MAX 64
#define MOST_SEGMENTS 256

static int read_segments(struct image *image)
{
	size_t count;
	GElf_Phdr segment;

	if (elf_getphdrnum(image->main.elf, &count) || count > MOST_SEGMENTS)
		return -ENOEXEC;
	for (size_t i = 0; i < count; i++) {
		if (!gelf_getphdr(image->main.elf, (int)i, &segment))
			return -ENOEXEC;
		if (segment.p_type == PT_LOAD && !vector_push(&image->segments, segment))
			return -ENOMEM;
	}
	return 0;
}

static bool open_debug_file_below(struct image *image, int root, const uint8_t *id, ssize_t size)
{
	char hex[2 * BUILD_ID_MAX + 1];
	char path[PATH_MAX];
	const void *other_id;

	for (ssize_t i = 0; i < size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id[i]);
	snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);

	int fd = files_open_regular(root, path);

	if (fd < 0)
		return false;
	if (elf_file_open(&image->debug, fd) && elf_has_sane_sections(image->debug.elf) &&
	    dwelf_elf_gnu_build_id(image->debug.elf, &other_id) == size &&
	    !memcmp(id, other_id, size))
		return true;
	elf_file_close(&image->debug);
	return false;
}

static void open_debug_file(struct image *image, int root)
{
	GElf_Shdr header;
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(image->main.elf, &id);

	if (size < 2 || size > BUILD_ID_MAX ||
	    elf_first_section(image->main.elf, SHT_SYMTAB, &header))
		return;
	if (!open_debug_file_below(image, root, id, size) && root != OWN_ROOT)
		open_debug_file_below(image, OWN_ROOT, id, size);
}

int image_open(int fd, int root, struct image **out)
{
	struct image *image = calloc(1, sizeof(*image));
	int result = -ENOEXEC;

	if (!image) {
		close(fd);
		return -ENOMEM;
	}
	image->debug.fd = -1;
	if (elf_file_open(&image->main, fd) && elf_has_sane_sections(image->main.elf))
		result = read_segments(image);
	if (result) {
		image_free(image);
		return result;
	}
	open_debug_file(image, root);
	*out = image;
	return 0;
}

int image_open_vdso(struct image **out)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -ENOENT;

	/* The section headers come last. */
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (write(fd, header, size) != (ssize_t)size) {
		close(fd);
		return -ENOMEM;
	}
	return image_open(fd, OWN_ROOT, out);
}

void image_free(struct image *image)
{
	if (!image)
		return;
	if (image->eh_frame)
		dwarf_cfi_end(image->eh_frame);
	elf_end(image->whole);
	elf_file_close(&image->debug);
	elf_file_close(&image->main);
	free(image->functions.items);
	free(image->segments.items);
	free(image);
}

int image_fd(const struct image *image)
{
	return image->main.fd;
}

bool image_offset_to_address(const struct image *image, uint64_t offset, uint64_t *address)
{
	foreach (segment, &image->segments) {
		if (offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool image_address_to_offset(const struct image *image, uint64_t address, uint64_t *offset)
{
	foreach (segment, &image->segments) {
		if (address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

/* A mapping starts at a page's edge, which may lie before its segment and inside another. */
bool image_bias(const struct image *image, uint64_t start, uint64_t offset, uint64_t *bias)
{
	foreach (segment, &image->segments) {
		if ((segment->p_flags & PF_X) && offset < segment->p_offset + segment->p_filesz) {
			*bias = start - offset - (segment->p_vaddr - segment->p_offset);
			return true;
		}
	}
	return false;
}
