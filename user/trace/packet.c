#include "trace/packet.h"

struct sink {
	ProtobufCBuffer buffer;
	FILE *out;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	FILE *out = ((struct sink *)buffer)->out;

	/* Packed lists come a number at a time, and most numbers are a byte or two. */
	for (size_t i = 0; i < size; i++)
		putc_unlocked(bytes[i], out);
}

void packet_write(FILE *out, Perfetto__Packet *packet, uint64_t time_ns)
{
	struct sink sink = { { append }, out };
	Perfetto__Trace trace = PERFETTO__TRACE__INIT;

	packet->timestamp = time_ns;
	packet->trusted_packet_sequence_id = 1;
	trace.n_packet = 1;
	trace.packet = &packet;
	perfetto__trace__pack_to_buffer(&trace, &sink.buffer);
}
