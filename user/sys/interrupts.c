#include "sys/interrupts.h"

#include <stdio.h>

#include "base/array.h"
#include "base/files.h"
#include "logs_abi.h"

struct short_text interrupt_name(unsigned int source)
{
	static const char *const soft[] = {
		"HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
		"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU",
	};
	char path[64], handlers[256];
	struct short_text name;

	snprintf(path, sizeof(path), "/sys/kernel/irq/%u/actions", source);
	if (source == IRQ_TIMER || source == IRQ_FUNCTION_CALL)
		snprintf(name.text, sizeof(name.text),
			 source == IRQ_TIMER ? "local timer" : "function calls");
	else if (source >= IRQ_FIRST_SOFT && source < IRQ_FIRST_SOFT + ARRAY_SIZE(soft))
		snprintf(name.text, sizeof(name.text), "%s", soft[source - IRQ_FIRST_SOFT]);
	else if (source >= IRQ_FIRST_SOFT)
		snprintf(name.text, sizeof(name.text), "softirq %u", source - IRQ_FIRST_SOFT);
	else if (!read_small_file(path, handlers, sizeof(handlers)) && handlers[0])
		snprintf(name.text, sizeof(name.text), "%.31s", handlers);
	else
		snprintf(name.text, sizeof(name.text), "irq %u", source);
	return name;
}
