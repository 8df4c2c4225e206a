#include "cmd/hist/run/output.h"

#include <inttypes.h>

#include "base/text.h"
#include "probe/diagnose_probes.h"
#include "cmd/hist/run/print.h"

/* Addresses without names are still worth printing, so a failure here is only noted. */
static void load_symbols(struct hist_output *output)
{
	struct error why;

	output->symbols = engine_symbols(output->engine);
	if (!output->symbols)
		note("cannot read /proc/kallsyms, so addresses have no names");
	else if (diagnose_kernel_addresses(output->symbols, &why))
		note("%s", why.text);
}

static void note_full(const struct readout *readout)
{
	const struct trigger *trigger = readout->trigger;
	char advice[64] = "add a filter, or merge keys with .log2 or .buckets";

	if (!readout->dropped || trigger->table->noted_full)
		return;
	trigger->table->noted_full = true;
	if (readout_better_size(readout))
		snprintf(advice, sizeof(advice), "try size=%u", readout_better_size(readout));
	note("%s: the table's %u rows are full, and %" PRIu64
	     " events with other keys were dropped; %s",
	     trigger->event->label, trigger->shape.size, readout->dropped, advice);
}

static int print_table(struct hist_output *output, struct hist_report *report,
		       const struct trigger *trigger, bool of_interval)
{
	const uint64_t *live = engine_table(output->engine, trigger->table);
	struct hist_table *table = trigger->table;
	struct readout readout;
	int result;

	if (of_interval && table_end_interval(table, live, report->end_ns))
		return -ENOMEM;
	if (readout_read(trigger, of_interval ? table->copies[0] : live,
			 of_interval ? table->copies[1] : NULL, &readout))
		return -ENOMEM;
	readout.is_paused = engine_is_paused(output->engine, trigger);
	if (!output->symbols && readout.count && hist_needs_symbols(trigger))
		load_symbols(output);
	report->symbols = output->symbols;
	result = session_options(output->session)->json ? hist_print_json(report, &readout)
							: hist_print_text(report, &readout);
	note_full(&readout);
	readout_release(&readout);
	return result;
}

static int print_event(struct hist_output *output, struct hist_report *report,
		       const struct event *event, bool of_interval, struct error *err)
{
	unsigned int printed = 0;

	for (unsigned int i = 0; i < output->set->trigger_count; i++) {
		const struct trigger *trigger = output->set->triggers[i];

		/* A table has no place if a stream added it when there was no room. */
		if (trigger->event != event || !trigger->table->ref.base)
			continue;
		if (printed++ && !session_options(output->session)->json)
			fputs("\n\n", report->out);
		if (print_table(output, report, trigger, of_interval))
			return error_no_memory(err);
	}
	return 0;
}

static struct hist_report report_since(const struct hist_output *output, uint64_t start_ns)
{
	return (struct hist_report){ .out = session_output(output->session),
				     .start_ns = start_ns,
				     .end_ns = monotonic_ns(),
				     .realtime_ns = clock_ns(CLOCK_REALTIME) };
}

/* In the order of --show, or else of their first triggers. Returns their number. */
static unsigned int choose_events(struct hist_output *output, const struct event **events)
{
	unsigned int offered = output->shown->count ? output->shown->count
						    : output->set->trigger_count,
		     count = 0;
	struct error unknown;

	for (unsigned int i = 0; i < offered; i++) {
		unsigned int first = 0;

		if (!output->shown->count)
			events[count] = output->set->triggers[i]->event;
		else if (set_event(output->set, output->shown->names[i], &events[count], &unknown))
			continue;
		while (events[first] != events[count])
			first++;
		count += first == count;
	}
	return count;
}

int hist_output_report(struct hist_output *output, struct error *err)
{
	const struct session_opts *opts = session_options(output->session);
	struct hist_report report = report_since(output, output->interval_start_ns);
	const struct event *events[SET_MAX_EVENTS + 1];
	unsigned int count = choose_events(output, events);
	int result = 0;

	for (unsigned int i = 0; !result && i < count; i++) {
		if (count > 1 && !opts->json) {
			fputs("==> ", report.out);
			text_print(report.out, events[i]->label, WHOLE_STRING, 0);
			fputs(" <==\n", report.out);
		}
		result = print_event(output, &report, events[i], opts->interval_ns, err);
	}
	output->interval_start_ns = report.end_ns;
	return result ? result : session_flush(output->session, err);
}

int hist_output_event(struct hist_output *output, const struct event *event, struct error *err)
{
	struct hist_report report = report_since(output, output->start_ns);

	if (print_event(output, &report, event, false, err))
		return -ENOMEM;
	return session_flush(output->session, err);
}
