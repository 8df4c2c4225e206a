/* Stack frames as text: module`function+0xoffset, or module`0xaddress where there is no name. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "symbols/demangle.h"
#include "symbols/stacks.h"

#define FRAME_TEXT_SIZE (DEMANGLED_SIZE + 320)

/* Stands in for the outer frames of a stack that could not be unwound to its end. */
#define FRAME_CUT "[cut]"

/* Raw bytes, still to be escaped. Returns `text`. */
const char *frame_text(const struct named_frame *frame, char text[FRAME_TEXT_SIZE]);

/* A line for each frame, innermost first, after `indent` spaces. */
void frames_print(FILE *out, const struct named_stack *stack, int indent);

/* The same lines as an array of strings. */
void frames_json(struct json *json, const char *key, const struct named_stack *stack);

/* As in flame graphs: the function, then "_[k]" for the kernel's or "_[j]" for JIT code. */
const char *frame_function_text(const struct named_frame *frame, char text[FRAME_TEXT_SIZE]);
