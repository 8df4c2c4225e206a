/* Goes on after each error, as a live recipe does. */
#include "fuzz/trigger_checks.h"
#include "hist/recipe/recipe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = { (const char *)data, (const char *)data + size };
	struct orders orders = { 0 };
	struct recipe recipe = { .orders = &orders };
	struct error err = { 0 };

	while (!span_empty(input))
		check_result(recipe_feed(&recipe, &input, &err), &err);
	check_result(recipe_finish(&recipe, &err), &err);
	foreach (order, &orders.list)
		assert(order->line && order->line <= recipe.lines_read);
	orders_truncate(&orders, 0);
	return 0;
}
