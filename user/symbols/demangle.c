#include "symbols/demangle.h"

#include <demangle.h>
#include <setjmp.h>
#include <string.h>

struct output {
	char *buffer;
	size_t length;
	jmp_buf full;
};

/*
 * Back references let a name of 200 bytes spell out terabytes. The demangler that calls back
 * allocates nothing, so it can be left in mid-run.
 */
static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;

	if (length >= DEMANGLED_SIZE - output->length)
		longjmp(output->full, 1);
	memcpy(output->buffer + output->length, text, length);
	output->length += length;
	output->buffer[output->length] = '\0';
}

static __attribute__((noinline)) bool spell_out(const char *name, int options,
						struct output *output)
{
	if (setjmp(output->full))
		return false;
	return cplus_demangle_v3_callback(name, options, append, output);
}

const char *demangle(const char *name, enum demangle_form form, char buffer[DEMANGLED_SIZE])
{
	struct output output = { .buffer = buffer };

	if (strncmp(name, "_Z", 2) != 0)
		return name;
	buffer[0] = '\0';
	return spell_out(name, form == DEMANGLE_NAME ? 0 : DMGL_PARAMS | DMGL_ANSI, &output)
		       ? buffer
		       : name;
}

/* Whether `rest` holds only template arguments and ABI tags: "<int>", "[abi:cxx11]". */
static bool is_decoration(const char *rest)
{
	int depth = 0;

	for (; *rest; rest++) {
		if (*rest == '<' || *rest == '[')
			depth++;
		else if (!depth)
			return false;
		else if (*rest == '>' || *rest == ']')
			depth--;
	}
	return !depth;
}

/* Spares most symbols the demangler: a plain identifier appears in the mangled name as it is. */
static bool could_match(const char *symbol, const char *wanted)
{
	const char *colon = strrchr(wanted, ':');

	if (strpbrk(wanted, "(<[~") || strstr(wanted, "operator") || strstr(wanted, "std::"))
		return true;
	return strstr(symbol, colon ? colon + 1 : wanted) != NULL;
}

bool demangle_matches(const char *symbol, const char *wanted)
{
	char buffer[DEMANGLED_SIZE];
	size_t length = strlen(wanted);
	bool is_mangled = !strncmp(symbol, "_Z", 2);
	bool is_prefix = !strncmp(symbol, wanted, length);

	if (is_prefix && !symbol[length])
		return true;
	if (!(is_prefix || is_mangled) || strstr(symbol, ".cold") || strstr(symbol, ".part."))
		return false;
	if (is_prefix && symbol[length] == '.')
		return strstr(symbol, ".constprop.") || strstr(symbol, ".isra.") ||
		       strstr(symbol, ".lto_priv.") || strstr(symbol, ".llvm.");
	if (!is_mangled || !could_match(symbol, wanted))
		return false;

	const char *name = demangle(symbol, DEMANGLE_NAME, buffer);

	if (!strncmp(name, wanted, length) && is_decoration(name + length))
		return true;
	name = demangle(symbol, DEMANGLE_SIGNATURE, buffer);
	return !strncmp(name, wanted, length) &&
	       (!name[length] || !strncmp(name + length, " [clone ", 8));
}
