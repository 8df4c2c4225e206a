#include "symbols/frames.h"

#include <inttypes.h>

const char *frame_text(const struct named_frame *frame, char text[FRAME_TEXT_SIZE])
{
	char buffer[DEMANGLED_SIZE];
	const char *function = "";

	if (frame->function)
		function = demangle(frame->function, DEMANGLE_SIGNATURE, buffer);
	snprintf(text, FRAME_TEXT_SIZE, "%.255s`%.*s%s0x%" PRIx64,
		 frame->module ? frame->module : "[unknown]", DEMANGLED_SIZE, function,
		 frame->function ? "+" : "", frame->offset);
	return text;
}

void frames_print(FILE *out, const struct named_stack *stack, int indent)
{
	char text[FRAME_TEXT_SIZE];

	for (size_t i = 0; i < stack->depth; i++) {
		fprintf(out, "%*s", indent, "");
		text_print(out, frame_text(&stack->frames[i], text), WHOLE_STRING, 0);
		fputc('\n', out);
	}
	if (stack->is_cut)
		fprintf(out, "%*s%s\n", indent, "", FRAME_CUT);
}

void frames_json(struct json *json, const char *key, const struct named_stack *stack)
{
	char text[FRAME_TEXT_SIZE];

	json_begin_array(json, key);
	for (size_t i = 0; i < stack->depth; i++)
		json_string(json, NULL, frame_text(&stack->frames[i], text));
	if (stack->is_cut)
		json_string(json, NULL, FRAME_CUT);
	json_end_array(json);
}

const char *frame_function_text(const struct named_frame *frame, char text[FRAME_TEXT_SIZE])
{
	char buffer[DEMANGLED_SIZE];

	if (!frame->function)
		return frame_text(frame, text);
	snprintf(text, FRAME_TEXT_SIZE, "%.*s%s", DEMANGLED_SIZE,
		 demangle(frame->function, DEMANGLE_SIGNATURE, buffer),
		 frame->is_kernel ? "_[k]"
		 : frame->is_jit  ? "_[j]"
				  : "");
	return text;
}
