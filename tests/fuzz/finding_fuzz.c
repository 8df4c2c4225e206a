/* Any stored finding, of either version, gives a sentence. */
#include <stdlib.h>

#include "lines/finding.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	for (unsigned int version = 1; version <= 2; version++) {
		char *text = finding_line_text((struct field){ (const char *)bytes, size }, version,
					       size % 2 ? IN_UTC : IN_LOCAL_TIME);

		if (!text)
			abort();
		free(text);
	}
	return 0;
}
