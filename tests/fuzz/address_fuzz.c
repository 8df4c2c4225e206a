/* An address that is accepted reads back the same from its own text. */
#include <stdlib.h>
#include <string.h>

#include "cmd/serve/address.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = strndup((const char *)bytes, size);
	union address first, second;
	struct error err;

	if (!address_parse(text, &first, &err) &&
	    (address_parse(address_format(&first).text, &second, &err) ||
	     strcmp(address_format(&first).text, address_format(&second).text)))
		abort();
	free(text);
	return 0;
}
