/* Any bytes as each small thing that naming code reads: text, names, ld.so's cache, code. */
#include <stdlib.h>
#include <string.h>

#include "probe/uprobe_entry.h"
#include "probe/function_name.h"
#include "symbols/demangle.h"
#include "symbols/kernel.h"
#include "symbols/ld_so_cache.h"
#include "symbols/maps.h"

static void as_kallsyms(char *text, size_t size)
{
	FILE *stream = fmemopen(text, size + 1, "r");
	uint64_t address = strtoull(text, NULL, 16) + 1;
	struct kernel_symbols *symbols;
	struct kernel_symbol symbol;
	struct nearest nearest;

	if (!stream || kernel_symbols_read(stream, &symbols))
		abort();
	if (kernel_symbols_find(symbols, address, &symbol) && symbol.offset >= symbol.size)
		abort();
	kernel_symbols_count_functions(symbols, "vfs_read", &nearest);
	kernel_symbols_free(symbols);
	fclose(stream);
}

static void as_name(const char *text)
{
	char buffer[DEMANGLED_SIZE];
	struct function_name target;
	struct error err;

	demangle(text, DEMANGLE_SIGNATURE, buffer);
	if (!demangle_matches(text, text))
		abort();
	if (!function_name_parse(text, &target, &err))
		demangle_matches("_ZN4shop4Cart3addEi", target.function);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ld_so_cache_entry cached;
	struct code_region region;
	struct entry entry;
	char *text = calloc(1, size + 1);

	if (!text)
		abort();
	memcpy(text, data, size);
	for (size_t i = 0; ld_so_cache_entry((const char *)data, size, i, &cached); i++) {
		if (strlen(cached.name) >= size || strlen(cached.path) >= size)
			abort();
	}
	if (entry_choose(data, size, &entry) && entry.skip >= size)
		abort();
	as_kallsyms(text, size);
	as_name(text);
	if (maps_parse_line(text, &region) && region.end <= region.start)
		abort();
	free(text);
	return 0;
}
