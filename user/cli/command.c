#include "cli/command.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void note(const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fputs("wakelat: ", stderr);
	text_print_message(stderr, text);
	fputc('\n', stderr);
}
