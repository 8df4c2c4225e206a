#include "symbols/elf_file.h"

#include <string.h>

#include "base/files.h"

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#endif

bool elf_file_open(struct elf_file *file, int fd)
{
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .fd = fd, .elf = elf_begin(fd, ELF_C_READ, NULL) };
	return file->elf && gelf_getehdr(file->elf, &header) &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == OWN_MACHINE &&
	       (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

void elf_file_close(struct elf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	close_if_open(file->fd);
	*file = (struct elf_file){ .fd = -1 };
}

bool elf_has_sane_sections(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			return false;
		if (header.sh_type != SHT_PROGBITS && header.sh_type != SHT_NOBITS &&
		    header.sh_size > LARGEST_SECTION)
			return false;
	}
	return true;
}

Elf_Data *elf_next_section(Elf *elf, GElf_Word type, Elf_Scn **section, GElf_Shdr *header)
{
	while (elf && (*section = elf_nextscn(elf, *section))) {
		if (gelf_getshdr(*section, header) && header->sh_type == type)
			return elf_getdata(*section, NULL);
	}
	return NULL;
}

Elf_Data *elf_first_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	return elf_next_section(elf, type, &section, header);
}

GElf_Shdr elf_named_section(Elf *elf, const char *wanted)
{
	size_t names;
	GElf_Shdr header;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return (GElf_Shdr){ 0 };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;

		const char *name = elf_strptr(elf, names, header.sh_name);

		if (name && !strcmp(name, wanted))
			return header.sh_type == SHT_NOBITS ? (GElf_Shdr){ 0 } : header;
	}
	return (GElf_Shdr){ 0 };
}
