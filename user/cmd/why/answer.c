#include "cmd/why/answer.h"

#include "cmd/why/print.h"
#include "lines/why.h"

static int write_reports(FILE *out, const struct reports *reports, const struct reports *workloads,
			 const struct question *question)
{
	int result = 0;

	for (size_t i = 0; !result && i < reports->count; i++) {
		if (question->json) {
			result =
				why_line_write(out, reports->items[i], workloads, question->stacks);
		} else {
			fputs(i ? "\n" : "", out);
			result = report_print(out, reports->items[i], workloads, question->stacks);
		}
	}
	if (!question->json && reports->opts.keys.count)
		reports_print_caveats(out, reports);
	return result;
}

int answer_write(FILE *out, const struct interval *interval, const struct question *question)
{
	struct reports *reports = NULL, *workloads = NULL;
	struct reports_opts by_workload = question->about;
	int result = reports_new(interval, &question->about, &reports);

	by_workload.keys = (struct key_list){ { KEY_WORKLOAD }, 1 };
	if (!result && question->is_whole_machine && !question->about.keys.count)
		result = reports_new(interval, &by_workload, &workloads);
	if (!result)
		result = write_reports(out, reports, workloads, question);
	reports_free(workloads);
	reports_free(reports);
	return result;
}
