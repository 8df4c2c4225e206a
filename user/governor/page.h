/* A sealed memfd page, mapped for its governor. */
#pragma once

#include "client/pages.h"

/*
 * Returns the descriptor to hand to clients, or a negative errno. Nobody can resize the page, and
 * only with `clients_write` can they change it.
 */
int page_create(uint32_t magic, size_t size, bool clients_write, void **mapping);
