/* What a connection's turns so far say about it. */
#include "explain/connections.h"
#include "explain/thresholds.h"

bool is_stream(const struct connection *connection)
{
	return connection->doubts >= STREAM_DOUBTS &&
	       connection->doubts > STREAM_SHARE * connection->exchanges;
}

enum trust connection_trust(const struct connection *connection)
{
	if (connection->doubts + connection->restarts > DOUBTFUL_SHARE * connection->exchanges)
		return TRUST_NONE;
	return connection->is_closed || connection->exchanges > TRUSTED_EXCHANGES ? TRUST_FULL
										  : TRUST_NOT_YET;
}

bool may_only_beat(const struct connection *connection)
{
	return connection->quick_exchanges <= PROVING_EXCHANGES;
}
