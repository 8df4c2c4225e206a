#include "base/string_pool.h"

#include <errno.h>

const char *string_pool_add(struct string_pool *pool, const char *text, size_t max)
{
	char *copy = strndup(text, max);

	if (copy && vector_push(&pool->strings, copy))
		return copy;
	free(copy);
	pool->has_failed = true;
	return "";
}

int string_pool_release(struct string_pool *pool)
{
	int result = pool->has_failed ? -ENOMEM : 0;

	foreach (string, &pool->strings)
		free(*string);
	free(pool->strings.items);
	*pool = (struct string_pool){ 0 };
	return result;
}
