/* Gives a ledger's costs what they add to requests, and adds the costs that only requests show. */
#pragma once

#include "explain/ledger.h"

/* The ledger has been built. Returns 0 or -ENOMEM. */
int ledger_add_requests(struct ledger *ledger);
