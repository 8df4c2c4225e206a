/* A library for fileserver.c to load. */
#include <time.h>

__attribute__((noinline)) void plugin_step(void)
{
	__asm__ volatile("" : : "r"(time(NULL)));
}

void plugin_run(long count)
{
	while (count--)
		plugin_step();
}
