/* An image's functions. */
#include <limits.h>

#include "symbols/demangle.h"
#include "symbols/image_parts.h"

#define VERSION_HIDDEN 0x8000

/* Returns whether the file has such a table. */
static bool read_symbol_table(struct image *image, Elf *elf, GElf_Word type)
{
	GElf_Shdr header;
	Elf_Data *versions =
		type == SHT_DYNSYM ? elf_first_section(elf, SHT_GNU_versym, &header) : NULL;
	Elf_Data *table = elf_first_section(elf, type, &header);
	GElf_Sym symbol;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		int kind = GELF_ST_TYPE(symbol.st_info);
		GElf_Versym version = 0;

		if ((kind != STT_FUNC && kind != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
			continue;

		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		/* "name@VERSION" repeats an entry of the dynamic table. */
		if (!name || !*name || memchr(name, '@', strnlen(name, PATH_MAX)))
			continue;
		if (versions)
			gelf_getversym(versions, i, &version);

		struct image_function function = {
			.name = name,
			.address = symbol.st_value,
			.size = MIN(symbol.st_size, UINT32_MAX),
			.is_ifunc = kind == STT_GNU_IFUNC,
			.is_exported = type == SHT_DYNSYM,
			.is_old_version = version & VERSION_HIDDEN,
		};

		if (!vector_push(&image->functions, function))
			break;
	}
	return table != NULL;
}

/* Of the names of one address, `malloc` is better than `__libc_malloc` or `__GI___libc_malloc`. */
static int compare_functions(const void *left, const void *right)
{
	const struct image_function *a = left;
	const struct image_function *b = right;
	int order = COMPARE(a->address, b->address);

	if (!order)
		order = COMPARE(!a->size, !b->size);
	if (!order)
		order = COMPARE(b->is_exported, a->is_exported);
	if (!order)
		order = COMPARE(a->is_old_version, b->is_old_version);
	if (!order)
		order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = COMPARE(strnlen(a->name, PATH_MAX), strnlen(b->name, PATH_MAX));
	return order ? order : strncmp(a->name, b->name, PATH_MAX);
}

static void read_functions(struct image *image)
{
	if (image->functions_read)
		return;
	image->functions_read = true;
	read_symbol_table(image, image->main.elf, SHT_DYNSYM);
	if (!read_symbol_table(image, image->main.elf, SHT_SYMTAB))
		read_symbol_table(image, image->debug.elf, SHT_SYMTAB);
	vector_sort(&image->functions, compare_functions);
}

size_t image_functions(struct image *image, const struct image_function **functions)
{
	read_functions(image);
	*functions = image->functions.items;
	return image->functions.count;
}

static size_t first_function_from(const struct image *image, uint64_t address)
{
	return PARTITION_POINT(i, 0, image->functions.count,
			       image->functions.items[i].address < address);
}

const struct image_function *image_function_at(struct image *image, uint64_t address)
{
	const struct image_function *functions;

	image_functions(image, &functions);

	size_t next = first_function_from(image, address + 1);

	if (!next)
		return NULL;

	const struct image_function *best =
		&functions[first_function_from(image, functions[next - 1].address)];

	return address - best->address < MAX(best->size, 1) ? best : NULL;
}

void image_offer_functions(struct image *image, struct nearest *nearest)
{
	char buffer[DEMANGLED_SIZE];

	read_functions(image);
	foreach (function, &image->functions) {
		/* glibc's names for its own use, and fragments, would crowd out the real ones. */
		if (strncmp(function->name, "__GI_", 5) != 0 && !strstr(function->name, ".cold"))
			nearest_offer(nearest, demangle(function->name, DEMANGLE_NAME, buffer));
	}
}
