/* This machine's names, for the code that judges. */
#pragma once

#include "explain/names.h"
#include "probe/select.h"

/* It holds as long as the selector does. */
struct namer namer_of(struct selector *selector);
