/* An ELF file that somebody else wrote, through libelf. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>

/* A sparse file can claim tables of any size at no cost to its owner. */
#define LARGEST_SECTION (1ULL << 30)

struct elf_file {
	int fd;
	Elf *elf;
	Dwarf *dwarf; /* only for .debug_frame */
	bool dwarf_tried;
};

/* Takes `fd`. The file is read, as a mapping would raise SIGBUS if its owner truncated it. */
bool elf_file_open(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);

bool elf_has_sane_sections(Elf *elf);

/* The next section of a type after `*section` (NULL to start), with its header and contents. */
Elf_Data *elf_next_section(Elf *elf, GElf_Word type, Elf_Scn **section, GElf_Shdr *header);
Elf_Data *elf_first_section(Elf *elf, GElf_Word type, GElf_Shdr *header);

/* The header of a section that has contents; zeros if the file has none of that name. */
GElf_Shdr elf_named_section(Elf *elf, const char *wanted);
