/* Writes one packet of a Perfetto trace. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include <perfetto.pb-c.h>

/* Sets the packet's time and sequence. A failure is left in the stream's error flag. */
void packet_write(FILE *out, Perfetto__Packet *packet, uint64_t time_ns);
