#include "symbols/kernel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/vector.h"

#define PAGE_BYTES 4096
/* No symbol is this long: such a gap lies between the kernel and a module, or two modules. */
#define LONGEST_SYMBOL (16U << 20)
#define NO_MODULE 0

struct entry {
	uint64_t address;
	uint32_t name; /* offsets into `strings` */
	uint32_t module : 31;
	uint32_t is_function : 1;
};

struct kernel_symbols {
	VECTOR(struct entry) entries;
	VECTOR(char) strings;
	uint32_t last_module;
};

static int keep_string(struct kernel_symbols *symbols, const char *text, uint32_t *offset)
{
	size_t size = strlen(text) + 1;

	if (symbols->strings.count + size > INT32_MAX)
		return -EFBIG;
	if (!vector_reserve(&symbols->strings, size))
		return -ENOMEM;
	*offset = symbols->strings.count;
	memcpy(symbols->strings.items + *offset, text, size);
	symbols->strings.count += size;
	return 0;
}

/* A module's symbols are listed together, so its name is kept once. */
static int keep_module(struct kernel_symbols *symbols, const char *module)
{
	if (!strcmp(symbols->strings.items + symbols->last_module, module))
		return 0;
	return keep_string(symbols, module, &symbols->last_module);
}

/* "ffffffffc0a01000 t name\t[module]\n" */
static int add_line(struct kernel_symbols *symbols, char *line)
{
	char *rest;
	struct entry entry = { .address = strtoull(line, &rest, 16) };

	if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || strchr("aA", rest[1]))
		return 0;
	entry.is_function = strchr("tTwW", rest[1]) != NULL;
	rest += 3;

	const char *name = strsep(&rest, "\t\n");
	int result = keep_string(symbols, name, &entry.name);

	if (!result && rest && *rest++ == '[') {
		result = keep_module(symbols, strsep(&rest, "]\n"));
		entry.module = symbols->last_module;
	}
	if (result)
		return result;
	return vector_push(&symbols->entries, entry) ? 0 : -ENOMEM;
}

/* Of several names for one address the kernel prints the first that it lists. */
static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->name, b->name);
}

static void sort_entries(struct kernel_symbols *symbols)
{
	const struct entry *entries = symbols->entries.items;

	/* Without modules or BPF programs the list is in order already. */
	for (size_t i = 1; i < symbols->entries.count; i++) {
		if (entries[i].address < entries[i - 1].address) {
			vector_sort(&symbols->entries, compare_entries);
			return;
		}
	}
}

int kernel_symbols_read(FILE *kallsyms, struct kernel_symbols **out)
{
	struct kernel_symbols *symbols = calloc(1, sizeof(*symbols));
	char *line = NULL;
	size_t capacity = 0;

	if (!symbols)
		return -ENOMEM;

	int result = keep_string(symbols, "", &symbols->last_module); /* at NO_MODULE */

	while (!result && getline(&line, &capacity, kallsyms) > 0)
		result = add_line(symbols, line);
	free(line);
	if (!result && ferror(kallsyms))
		result = -EIO;
	if (result) {
		kernel_symbols_free(symbols);
		return result;
	}
	sort_entries(symbols);
	*out = symbols;
	return 0;
}

int kernel_symbols_load(struct kernel_symbols **out)
{
	FILE *kallsyms = fopen("/proc/kallsyms", "re");

	if (!kallsyms)
		return -errno;

	int result = kernel_symbols_read(kallsyms, out);

	fclose(kallsyms);
	return result;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	free(symbols->entries.items);
	free(symbols->strings.items);
	free(symbols);
}

bool kernel_symbols_hidden(const struct kernel_symbols *symbols)
{
	size_t count = symbols->entries.count;

	return !count || !symbols->entries.items[count - 1].address;
}

static size_t first_above(const struct kernel_symbols *symbols, uint64_t address)
{
	return PARTITION_POINT(i, 0, symbols->entries.count,
			       symbols->entries.items[i].address <= address);
}

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_symbol *out)
{
	const struct entry *entries = symbols->entries.items;
	size_t next = first_above(symbols, address);

	if (!next || !entries[next - 1].address)
		return false;

	uint64_t start = entries[next - 1].address;
	const struct entry *entry = &entries[first_above(symbols, start - 1)];
	uint64_t size = PAGE_BYTES - start % PAGE_BYTES;

	if (next < symbols->entries.count && entries[next].address - start < LONGEST_SYMBOL)
		size = entries[next].address - start;
	if (address - start >= size)
		return false;
	*out = (struct kernel_symbol){
		.name = symbols->strings.items + entry->name,
		.module =
			entry->module == NO_MODULE ? NULL : symbols->strings.items + entry->module,
		.offset = address - start,
		.size = size,
	};
	return true;
}

uint64_t kernel_symbols_address(const struct kernel_symbols *symbols, const char *name)
{
	foreach (entry, &symbols->entries)
		if (!strcmp(symbols->strings.items + entry->name, name))
			return entry->address;
	return 0;
}

/* The padding before a function has a symbol too, since Linux 6.2 (9f2899fe36a6). */
static bool is_padding(const char *name)
{
	return !strncmp(name, "__pfx_", 6) || !strncmp(name, "__cfi_", 6);
}

unsigned int kernel_symbols_count_functions(const struct kernel_symbols *symbols, const char *name,
					    struct nearest *nearest)
{
	unsigned int count = 0;

	foreach (entry, &symbols->entries)
		count += entry->is_function && !strcmp(symbols->strings.items + entry->name, name);
	if (count || !nearest)
		return count;
	nearest_init(nearest, name);
	foreach (entry, &symbols->entries) {
		const char *other = symbols->strings.items + entry->name;

		if (entry->is_function && !is_padding(other))
			nearest_offer(nearest, other);
	}
	return 0;
}
