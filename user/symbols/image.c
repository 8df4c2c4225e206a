#include "symbols/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vector.h"
#include "symbols/demangle.h"
#include "symbols/files.h"

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#define RELOCATION_IFUNC R_X86_64_IRELATIVE
#define RELOCATION_CALL R_X86_64_JUMP_SLOT
#define RELOCATION_ADDRESS R_X86_64_GLOB_DAT
#define RELOCATION_POINTER R_X86_64_64
#elif defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#define RELOCATION_IFUNC R_AARCH64_IRELATIVE
#define RELOCATION_CALL R_AARCH64_JUMP_SLOT
#define RELOCATION_ADDRESS R_AARCH64_GLOB_DAT
#define RELOCATION_POINTER R_AARCH64_ABS64
#endif

#define BUILD_ID_MAX 64
#define VERSION_HIDDEN 0x8000
/* A sparse file can claim tables of any size at no cost to its owner. */
#define LARGEST_SECTION (1ULL << 30)
#define MOST_SEGMENTS 256

struct elf_file {
	int fd;
	Elf *elf;
	Dwarf *dwarf; /* only for .debug_frame */
	bool dwarf_tried;
};

struct image {
	struct elf_file main;
	struct elf_file debug;
	VECTOR(GElf_Phdr) segments;
	VECTOR(struct image_function) functions;
	bool functions_read;
	Elf *whole; /* the main file once more, all in memory */
	Dwarf_CFI *eh_frame;
	bool eh_frame_tried;
};

/* Takes `fd`. The file is read, not mapped: its owner could truncate it, and we would get SIGBUS.
 */
static bool elf_file_open(struct elf_file *file, int fd)
{
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .fd = fd, .elf = elf_begin(fd, ELF_C_READ, NULL) };
	return file->elf && gelf_getehdr(file->elf, &header) &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == OWN_MACHINE &&
	       (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

static void elf_file_close(struct elf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	*file = (struct elf_file){ .fd = -1 };
}

static bool has_sane_sections(Elf *elf)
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

/* The next section of a type after `*section` (NULL to start), with its header and contents. */
static Elf_Data *next_section(Elf *elf, GElf_Word type, Elf_Scn **section, GElf_Shdr *header)
{
	while (elf && (*section = elf_nextscn(elf, *section))) {
		if (gelf_getshdr(*section, header) && header->sh_type == type)
			return elf_getdata(*section, NULL);
	}
	return NULL;
}

static Elf_Data *first_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	return next_section(elf, type, &section, header);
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
	if (elf_file_open(&image->debug, fd) && has_sane_sections(image->debug.elf) &&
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

	if (size < 2 || size > BUILD_ID_MAX || first_section(image->main.elf, SHT_SYMTAB, &header))
		return;
	if (!open_debug_file_below(image, root, id, size) && root != OWN_ROOT)
		open_debug_file_below(image, OWN_ROOT, id, size);
}

int image_open(int fd, int root, struct image **out)
{
	struct image *image = calloc(1, sizeof(*image));
	int status = -ENOEXEC;

	if (!image) {
		close(fd);
		return -ENOMEM;
	}
	image->debug.fd = -1;
	if (elf_file_open(&image->main, fd) && has_sane_sections(image->main.elf))
		status = read_segments(image);
	if (status) {
		image_free(image);
		return status;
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

/* Returns whether the file has such a table. */
static bool read_symbol_table(struct image *image, Elf *elf, GElf_Word type)
{
	GElf_Shdr header;
	Elf_Data *versions =
		type == SHT_DYNSYM ? first_section(elf, SHT_GNU_versym, &header) : NULL;
	Elf_Data *table = first_section(elf, type, &header);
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
	size_t low = 0;
	size_t high = image->functions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (image->functions.items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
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

const char *image_dynamic_string(struct image *image, int64_t tag, size_t n)
{
	GElf_Shdr header;
	Elf_Data *table = first_section(image->main.elf, SHT_DYNAMIC, &header);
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

	while ((table = next_section(elf, SHT_RELA, &section, &header))) {
		for (int i = 0; gelf_getrela(table, i, &relocation); i++) {
			bool resolves = GELF_R_TYPE(relocation.r_info) == RELOCATION_IFUNC &&
					resolver && (uint64_t)relocation.r_addend == resolver;

			if (resolves || binds_name(elf, &header, &relocation, name))
				visit(relocation.r_offset, context);
		}
	}
}

/* The header of a section that has contents; zeros if the file has none of that name. */
static GElf_Shdr named_section(Elf *elf, const char *wanted)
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

bool image_is_plt(const struct image *image, uint64_t address)
{
	GElf_Shdr plt = named_section(image->main.elf, ".plt");

	return address - plt.sh_addr < plt.sh_size;
}

/* libdw unpacks every debug section of a file that it opens, so it opens one only for a reason. */
static Dwarf_Frame *debug_frame_rules(struct elf_file *file, uint64_t address)
{
	Dwarf_Frame *rules;

	if (file->elf && !file->dwarf_tried) {
		file->dwarf_tried = true;
		if (named_section(file->elf, ".debug_frame").sh_size &&
		    named_section(file->elf, ".debug_info").sh_size < LARGEST_SECTION)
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
	GElf_Shdr section = named_section(image->main.elf, ".eh_frame");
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
