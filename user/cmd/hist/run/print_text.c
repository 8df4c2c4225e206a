/* The layout of the kernel's hist file. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "cmd/hist/run/print.h"
#include "sys/syscalls.h"

enum {
	WHOLE = 10000, /* a share, in hundredths of a percent */
	BAR_WIDTH = 20,
};

/* Of a val over all rows, for .percent and .graph. */
struct scale {
	unsigned __int128 total, largest;
};

static void print_number(FILE *out, uint64_t value, struct value_type type)
{
	if (type.is_signed)
		fprintf(out, "%10" PRId64, (int64_t)value);
	else
		fprintf(out, "%10" PRIu64, value);
}

static void print_stack(const struct hist_report *report, const uint64_t *frames)
{
	fputc('\n', report->out);
	for (int i = hist_first_frame(report, frames); i < HIST_STACK_WORDS && frames[i]; i++) {
		fputs("         ", report->out);
		text_print(report->out, hist_address_name(report, frames[i], true).text,
			   WHOLE_STRING, 0);
		fputc('\n', report->out);
	}
}

static void print_numeric_key(const struct hist_report *report, const struct trigger *trigger,
			      const struct column *key, const uint64_t *row)
{
	enum modifier modifier = column_modifier(key);
	bool with_offset = modifier == MODIFIER_SYM_OFFSET;
	uint64_t value = row[key->word];
	FILE *out = report->out;

	switch (modifier) {
	case MODIFIER_HEX:
		fprintf(out, "%" PRIx64, value);
		break;
	case MODIFIER_SYM:
	case MODIFIER_SYM_OFFSET:
		fprintf(out, "[%" PRIx64 "] ", value);
		text_print(out, hist_address_name(report, value, with_offset).text, WHOLE_STRING,
			   with_offset ? 55 : 45);
		break;
	case MODIFIER_EXECNAME:
		text_print(out, hist_row_comm(trigger, row, value), COMM_SIZE, 16);
		fprintf(out, "[%10" PRIu64 "]", value);
		break;
	case MODIFIER_SYSCALL:
		fprintf(out, "%-30s[%3" PRIu64 "]", syscall_name(value), value);
		break;
	case MODIFIER_LOG2:
		fprintf(out, "~ 2^%-2" PRIu64, value);
		break;
	case MODIFIER_BUCKETS:
		fprintf(out, "~ %" PRIu64 "-%" PRIu64, value,
			value + MIN(key->value.operands[0].number - 1, UINT64_MAX - value));
		break;
	default:
		print_number(out, value, expr_type(&key->value));
	}
}

static void print_keys(const struct hist_report *report, const struct trigger *trigger,
		       const uint64_t *row)
{
	bool has_stack = false;

	for (unsigned int i = 0; i < trigger->key_count; i++) {
		const struct column *key = &trigger->keys[i];
		struct value_type type = expr_type(&key->value);

		fprintf(report->out, "%s%s:%s", i ? ", " : "{ ", column_name(key),
			type.kind == VALUE_STACK ? "" : " ");
		if (type.kind == VALUE_STACK)
			print_stack(report, row + key->word);
		else if (type.kind == VALUE_STRING)
			text_print(report->out, (const char *)(row + key->word),
				   8 * value_words(type), 50);
		else
			print_numeric_key(report, trigger, key, row);
		has_stack |= type.kind == VALUE_STACK;
	}
	fputs(has_stack ? "}" : " }", report->out);
}

/* A negative sum has a share by its size. */
static uint64_t magnitude(const struct column *sum, const uint64_t *row)
{
	uint64_t value = row[sum->word];

	return expr_type(&sum->value).is_signed && (int64_t)value < 0 ? -value : value;
}

static struct scale scale_of(const struct readout *readout, const struct column *sum)
{
	struct scale scale = { 0 };

	for (size_t i = 0; i < readout->count; i++) {
		uint64_t value = magnitude(sum, readout_row(readout, i));

		scale.total += value;
		scale.largest = MAX(scale.largest, value);
	}
	return scale;
}

static unsigned int share(uint64_t part, unsigned __int128 whole)
{
	return whole ? (unsigned __int128)part * WHOLE / whole : 0;
}

static void print_sum(FILE *out, const struct column *sum, const uint64_t *row, struct scale scale)
{
	unsigned int of_total = share(magnitude(sum, row), scale.total);
	int bar = share(magnitude(sum, row), scale.largest) * BAR_WIDTH / WHOLE;

	fprintf(out, "  %s", column_name(sum));
	switch (column_modifier(sum)) {
	case MODIFIER_HEX:
		fprintf(out, ": %10" PRIx64, row[sum->word]);
		break;
	case MODIFIER_PERCENT:
		fprintf(out, " (%%): %3u.%02u", of_total / 100, of_total % 100);
		break;
	case MODIFIER_GRAPH:
		fprintf(out, ": %-*.*s", BAR_WIDTH, bar, "####################");
		break;
	default:
		fputs(": ", out);
		print_number(out, row[sum->word], expr_type(&sum->value));
	}
}

static void print_tracked(FILE *out, const struct trigger *trigger, const struct action *action,
			  const uint64_t *row)
{
	const uint64_t *word = row + action->word;

	fputs(action->handler == HANDLER_MAX ? "\n\tmax: " : "\n\tchanged: ", out);
	print_number(out, *word++, expr_type(&trigger->variables[action->variable].value));
	for (unsigned int i = 0; !action->emits && i < action->parameter_count; i++) {
		const struct operand *saved = &action->parameters[i];

		fprintf(out, "  %s: ", saved->name);
		if (saved->type.kind == VALUE_STRING)
			text_print(out, (const char *)word, 8 * value_words(saved->type), 32);
		else
			print_number(out, *word, saved->type);
		word += value_words(saved->type);
	}
}

static void print_row(const struct hist_report *report, const struct trigger *trigger,
		      const uint64_t *row, const struct scale *scales)
{
	print_keys(report, trigger, row);
	if (!trigger->hides_hitcount)
		fprintf(report->out, " hitcount: %10" PRIu64, row[HIST_ROW_HITS]);
	for (unsigned int i = 0; i < trigger->sum_count; i++)
		if (expr_is_plain(&trigger->sums[i].value))
			print_sum(report->out, &trigger->sums[i], row, scales[i]);
	for (unsigned int i = 0; i < trigger->action_count; i++)
		if (action_is_tracked(&trigger->actions[i]))
			print_tracked(report->out, trigger, &trigger->actions[i], row);
	fputc('\n', report->out);
}

int hist_print_text(const struct hist_report *report, const struct readout *readout)
{
	const struct trigger *trigger = readout->trigger;
	char *info = trigger_info(trigger, INFO_WHOLE);
	struct scale scales[TRIGGER_MAX_SUMS] = { 0 };

	if (!info)
		return -ENOMEM;
	fputs("# event histogram\n#\n# trigger info: ", report->out);
	text_print_message(report->out, info);
	fprintf(report->out, " [%s]\n#\n\n", readout->is_paused ? "paused" : "active");
	free(info);
	for (unsigned int i = 0; i < trigger->sum_count; i++)
		scales[i] = scale_of(readout, &trigger->sums[i]);
	for (size_t i = 0; i < readout->count; i++)
		print_row(report, trigger, readout_row(readout, i), scales);
	fprintf(report->out,
		"\nTotals:\n    Hits: %" PRIu64 "\n    Entries: %zu\n    Dropped: %" PRIu64 "\n",
		readout->hits, readout->count, readout->dropped);
	return 0;
}
