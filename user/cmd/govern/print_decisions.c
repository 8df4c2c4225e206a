#include "cmd/govern/print_decisions.h"

#include "base/units.h"
#include "fastpath/machine.h"
#include "base/json.h"

#define NAME_WIDTH 24
#define COLUMNS " %-16s %10s %10s %10s %8s "

static struct short_text budget_text(uint32_t spin_ns, bool expired)
{
	return spin_ns && !expired ? format_duration(spin_ns) : (struct short_text){ "park" };
}

void decisions_print_heading(FILE *out)
{
	fprintf(out, "%-*s" COLUMNS "%10s  %s\n", NAME_WIDTH, "GROUP", "STATE", "DISPATCHER",
		"WORKER", "PERIODS", "LEASE", "OWNER", "IDLE");
}

void decisions_print_text(FILE *out, const struct decision_entry *entry, uint64_t now_ns)
{
	const struct wakelat_decision *decision = &entry->decision;
	bool expired = decision->valid_until_ns <= now_ns;
	char periods[24];

	snprintf(periods, sizeof(periods), "%llu", decision->period);
	text_print(out, entry->group.name, sizeof(entry->group.name), NAME_WIDTH);
	fprintf(out, COLUMNS "%10u  %s\n", state_name(decision->state),
		budget_text(decision->dispatcher_spin_ns, expired).text,
		budget_text(decision->worker_spin_ns, expired).text, periods,
		expired ? "expired" : format_duration(decision->valid_until_ns - now_ns).text,
		decision->owner_pid, decision->idle_poll && !expired ? "poll" : "sleep");
}

void decisions_print_json(FILE *out, const struct decision_entry *entry, uint64_t now_ns)
{
	const struct wakelat_decision *decision = &entry->decision;
	struct json json = json_begin_line(out, "decision", 1);

	json_name(&json, "name", entry->group.name, sizeof(entry->group.name));
	json_string(&json, "state", state_name(decision->state));
	json_uint(&json, "dispatcher_spin_ns", decision->dispatcher_spin_ns);
	json_uint(&json, "worker_spin_ns", decision->worker_spin_ns);
	json_bool(&json, "idle_poll", decision->idle_poll);
	json_uint(&json, "period", decision->period);
	json_uint(&json, "valid_until_ns", decision->valid_until_ns);
	json_bool(&json, "expired", decision->valid_until_ns <= now_ns);
	json_uint(&json, "owner_pid", decision->owner_pid);
	json_end_line(&json);
}
