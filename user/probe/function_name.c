#include "probe/function_name.h"

#include <stdio.h>
#include <string.h>

/* The last colon that stands alone, outside brackets: a path may hold colons too. */
static const char *find_separator(const char *text)
{
	const char *separator = NULL;

	for (const char *at = text; *at; at++) {
		if (at[0] != ':')
			continue;
		if (at[1] == ':')
			at++;
		else if (at - text < 4 || strncmp(at - 4, "[abi", 4))
			separator = at;
	}
	return separator;
}

int function_name_parse(const char *text, struct function_name *out, struct error *err)
{
	const char *separator = find_separator(text);
	size_t length = separator ? (size_t)(separator - text) : 0;

	out->function = separator ? separator + 1 : text;
	if (!*out->function || separator == text)
		return error_input(
			err, "'%s' names no function; write FUNC or LIB:FUNC, such as libc:malloc",
			text);
	if (length >= sizeof(out->library))
		return error_input(err, "the library's path is longer than %d bytes", PATH_MAX - 1);
	memcpy(out->library, text, length);
	out->library[length] = '\0';
	if (!strncmp(text, "kprobe:", 7))
		return error_input(err, "a kernel function is written kernel:%s", out->function);
	if (!strncmp(text, "uprobe:", 7))
		return error_input(err, "leave out 'uprobe:', and write %s", text + 7);
	return 0;
}

bool function_name_is_kernel(const struct function_name *name)
{
	return !strcmp(name->library, "kernel");
}

bool function_name_is_vdso(const struct function_name *name)
{
	return !strcmp(name->library, "vdso") || !strcmp(name->library, "[vdso]");
}
