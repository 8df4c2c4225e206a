/* Goes on after each error, as a live recipe does. */
#include "fuzz/trigger_checks.h"
#include "cmd/hist/recipe/recipe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = { (const char *)data, (const char *)data + size };
	struct recipe_commands commands = { 0 };
	struct recipe recipe = { .commands = &commands };
	struct error err = { 0 };

	while (!span_empty(input))
		check_result(recipe_feed(&recipe, &input, &err), &err);
	check_result(recipe_finish(&recipe, &err), &err);
	foreach (command, &commands.list)
		assert(command->line && command->line <= recipe.lines_read);
	recipe_commands_truncate(&commands, 0);
	return 0;
}
