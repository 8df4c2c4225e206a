#include "lines/finding.h"

#include <stdlib.h>

char *finding_line_text(struct field finding, unsigned int version)
{
	struct field stored = field_member(finding, "text");
	char *text = malloc(stored.length + 1);

	(void)version;
	return text ? field_bytes(stored, text, stored.length + 1) : NULL;
}
