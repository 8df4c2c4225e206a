/* What ld.so does with an image. */
#include "symbols/image_parts.h"

#if defined(__x86_64__)
#define RELOCATION_IFUNC R_X86_64_IRELATIVE
#define RELOCATION_CALL R_X86_64_JUMP_SLOT
#define RELOCATION_ADDRESS R_X86_64_GLOB_DAT
#define RELOCATION_POINTER R_X86_64_64
#elif defined(__aarch64__)
#define RELOCATION_IFUNC R_AARCH64_IRELATIVE
#define RELOCATION_CALL R_AARCH64_JUMP_SLOT
#define RELOCATION_ADDRESS R_AARCH64_GLOB_DAT
#define RELOCATION_POINTER R_AARCH64_ABS64
#endif

const char *image_dynamic_string(struct image *image, int64_t tag, size_t n)
{
	GElf_Shdr header;
	Elf_Data *table = elf_first_section(image->main.elf, SHT_DYNAMIC, &header);
	GElf_Dyn entry;

	for (int i = 0; table && gelf_getdyn(table, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == tag && !n--)
			return elf_strptr(image->main.elf, header.sh_link, entry.d_un.d_val);
	}
	return NULL;
}

static bool binds_name(Elf *elf, const GElf_Shdr *relocations, const GElf_Rela *relocation,
		       const char *name)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	Elf_Scn *table = elf_getscn(elf, relocations->sh_link);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (type != RELOCATION_CALL && type != RELOCATION_ADDRESS && type != RELOCATION_POINTER)
		return false;
	if (!gelf_getshdr(table, &header) || header.sh_type != SHT_DYNSYM ||
	    !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return false;

	const char *bound = elf_strptr(elf, header.sh_link, symbol.st_name);

	return bound && !relocation->r_addend && !strcmp(bound, name);
}

void image_visit_slots(struct image *image, const char *name, uint64_t resolver,
		       void (*visit)(uint64_t address, void *context), void *context)
{
	Elf *elf = image->main.elf;
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Rela relocation;
	Elf_Data *table;

	while ((table = elf_next_section(elf, SHT_RELA, &section, &header))) {
		for (int i = 0; gelf_getrela(table, i, &relocation); i++) {
			bool resolves = GELF_R_TYPE(relocation.r_info) == RELOCATION_IFUNC &&
					resolver && (uint64_t)relocation.r_addend == resolver;

			if (resolves || binds_name(elf, &header, &relocation, name))
				visit(relocation.r_offset, context);
		}
	}
}

bool image_is_plt(const struct image *image, uint64_t address)
{
	GElf_Shdr plt = elf_named_section(image->main.elf, ".plt");

	return address - plt.sh_addr < plt.sh_size;
}
