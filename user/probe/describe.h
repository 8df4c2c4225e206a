/* A selection in words. Names are the user's or the kernel's bytes: escape them when printing. */
#pragma once

#include "probe/select.h"

/* What it is called, such as "nginx.service" or "redis (1617)". False for the whole machine. */
bool selector_subject(const struct selector *selector, char *text, size_t size);

/* Each of its parts with a space before it, as in " of threads named 'io' in pod 'db-0'". */
void selection_describe(const struct selection *whom, char *text, size_t size);
