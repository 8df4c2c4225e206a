# Shares of victim.service's waiting time, in percent, by cause and by culprit.

def percent_of($total): group_by(.key) | map({key: .[0].key, value: (100 * (map(.value) | add) / $total)}) | from_entries;

def served($metrics):
	[$metrics | split("\n")[] | select(contains("{workload=\"victim.service\"")) |
		capture("^wakelat_workload_(?<family>wait|behind)_seconds_total.*(cause|culprit_workload)=\"(?<key>[^\"]*)\".* (?<value>[^ ]+)$") |
		.value |= tonumber | .key |= rtrimstr(".service")] |
	percent_of(map(select(.family == "wait").value) | add);

def answered($why):
	($why.cause_ns | to_entries) + ($why.behind | map({key: .comm, value: .ns})) | percent_of($why.cause_ns | add);

# Each wait goes whole to the thread that was switched out for the victim.
def last_runner($lines):
	[$lines[] | select(.type == "wait") | {key: .previous.comm, value: .wait_ns}] | percent_of(map(.value) | add);

# The input is the truth.
def rows($scene; $served; $answered; $last):
	to_entries[] | [$scene, .key, .value, $served[.key] // 0, $answered[.key] // 0, $last[.key] // 0] | @tsv;
