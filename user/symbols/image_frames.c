/* An image's rules for unwinding. */
#include <sys/stat.h>

#include "symbols/image_parts.h"

/* libdw unpacks every debug section of a file that it opens, so it opens one only for a reason. */
static Dwarf_Frame *debug_frame_rules(struct elf_file *file, uint64_t address)
{
	Dwarf_Frame *rules;

	if (file->elf && !file->dwarf_tried) {
		file->dwarf_tried = true;
		if (elf_named_section(file->elf, ".debug_frame").sh_size &&
		    elf_named_section(file->elf, ".debug_info").sh_size < LARGEST_SECTION)
			file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	}
	if (!file->dwarf || dwarf_cfi_addrframe(dwarf_getcfi(file->dwarf), address, &rules))
		return NULL;
	return rules;
}

/*
 * Where the section table is gone, libdw goes by the program headers and reads the whole file.
 * libelf would then leak the sections that it had read before, hence a second handle.
 */
static Dwarf_CFI *open_eh_frame(struct image *image)
{
	GElf_Shdr section = elf_named_section(image->main.elf, ".eh_frame");
	struct stat file;

	if (section.sh_size)
		return section.sh_size < LARGEST_SECTION ? dwarf_getcfi_elf(image->main.elf) : NULL;
	if (fstat(image->main.fd, &file) || (uint64_t)file.st_size > LARGEST_SECTION)
		return NULL;
	image->whole = elf_begin(image->main.fd, ELF_C_READ, NULL);
	return elf_rawfile(image->whole, NULL) ? dwarf_getcfi_elf(image->whole) : NULL;
}

Dwarf_Frame *image_frame_rules(struct image *image, uint64_t address)
{
	Dwarf_Frame *rules;

	if (!image->eh_frame_tried) {
		image->eh_frame_tried = true;
		image->eh_frame = open_eh_frame(image);
	}
	if (image->eh_frame && !dwarf_cfi_addrframe(image->eh_frame, address, &rules))
		return rules;
	rules = debug_frame_rules(&image->main, address);
	return rules ? rules : debug_frame_rules(&image->debug, address);
}
