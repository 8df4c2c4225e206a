#include "cli/command.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "cli/live_line.h"

bool is_own_message(const char *line)
{
	static const char *const starts[] = { "wakelat: ", "Tracing ", "nohup: ", "sudo: " };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!strncmp(line, starts[i], strlen(starts[i])))
			return true;
	return false;
}

void note(const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	live_line_erase();
	fputs("wakelat: ", stderr);
	text_print_message(stderr, text);
	fputc('\n', stderr);
}
