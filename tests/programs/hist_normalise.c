/*
 * Rewrites hist tables so that the kernel's and wakelat's are equal unless they differ in a way
 * that is not documented. Each row becomes one line that starts with its trigger and, unless
 * size=4096 says that ties may occur, its rank. Sort the result, then compare it.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * The kernel prints most negative numbers as unsigned ones, and some versions let the end of the
 * last bucket wrap around.
 */
static void print_signed(const char *text)
{
	uint64_t bucket_start = 0;

	for (const char *line = text; *text;) {
		size_t digits = strspn(text, "0123456789");
		uint64_t value = digits ? strtoull(text, NULL, 10) : 0;

		if (digits && value < bucket_start)
			value = UINT64_MAX;
		if (digits)
			bucket_start = text - line >= 2 && text[-2] == '~' ? value : 0;
		if (value > INT64_MAX)
			printf("%10" PRId64, (int64_t)value);
		else
			printf("%.*s", (int)(digits ? digits : 1), text);
		text += digits ? digits : 1;
	}
}

int main(void)
{
	static const char prefix[] = "# trigger info: ";
	char line[8192], info[sizeof(line)] = "";
	unsigned int rank = 0;

	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = 0;
		if (!strncmp(line, prefix, strlen(prefix))) {
			snprintf(info, sizeof(info), "%s", line + strlen(prefix));
			rank = 0;
		}
		if (!line[0] || line[0] == '#' || line[0] == '=')
			continue;
		if (line[0] != '\t')
			printf("\n%s %04u ", info, strstr(info, ":size=4096") ? 0 : ++rank);
		print_signed(line);
	}
	putchar('\n');
	return 0;
}
