/* The names of interrupts. */
#pragma once

#include "base/units.h"

/* Of an enum interrupt_source: "NET_RX", "timer", or a device's handler. Raw bytes. */
struct short_text interrupt_name(unsigned int source);
