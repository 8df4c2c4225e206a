/*
 * Plants a wait and a request on threads of our own, and compares what the probes make of them with
 * what we know.
 */
#pragma once

#include "base/error.h"

/* Returns 0 with what was checked in err->text, or fails with what was wrong. */
int scene_check(struct error *err);
