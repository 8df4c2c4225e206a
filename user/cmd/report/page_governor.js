// A governor's states, reasons and verdict, in words.
"use strict";

const STATE_TEXTS = new Map([
	["off", "nobody spins"],
	["dispatcher", "the dispatcher spins"],
	["worker", "the workers spin"],
	["trial-dispatcher", "both spin, the dispatcher on trial"],
	["trial-worker", "both spin, the workers on trial"],
	["both", "dispatcher and workers spin"],
]);

const REASON_TEXTS = new Map([
	["backoff-over", "was tried again after a pause"],
	["load-changed", "was tried, as the load changed"],
	["trial-passed", "passed its trial"],
	["slows-other-role", "slowed the other role's wakeups"],
	["spins-lost", "cost more than it won"],
	["others-wait", "kept other threads from a CPU"],
	["costs-cpu", "added too much CPU time to a light load"],
	["no-gain", "showed no gain in progress"],
	["unused", "was hardly used"],
]);

const VERDICT_TEXTS = new Map([
	["spin", "Yes: spinning raises its rate or shortens its requests, beyond doubt from noise."],
	["spin-at-times", "At times: spinning paid in part of the run."],
	["unproven", "Not proven: the run could not show that spinning gains anything over parking."],
	["try", "Perhaps: enough waits are short. Run without --never to find out."],
	["few-waits", "No: it waits too seldom for that to matter."],
	["one-cpu", "No: on one CPU a spinner holds up the thread that it waits for."],
	["long-waits", "No: most of its waits outlast a spin."],
	["spins-fail", "No: its waits are short, but spins were lost or cost too much."],
	["raises-p99", "No: spinning raises the p99 of its requests."],
	["unknown", "Unknown: it reported no waits."],
]);

const POLL_VERDICT_TEXTS = new Map([
	["poll", "Yes: polling raises its rate or shortens its requests, beyond doubt from noise."],
	["unproven", "Not proven: the run could not show that polling gains anything."],
	["raises-p99", "No: polling raises the p99 of its requests."],
	["few-idle-wakeups", "No: it is too seldom woken onto an idle CPU."],
	["cannot-poll", "No: this machine's idle CPUs cannot poll."],
	["no-cpu-polled", "None of its CPUs could be asked to poll, so there is no verdict."],
	["already-polls", "This machine's idle CPUs polled already."],
	["unknown", "Unknown: it had no requests, and no progress that can be counted."],
]);

const isOfPolling = group => group.way === "idle-poll";

const stateText = state => STATE_TEXTS.get(state) || state;
const stateLabel = state => `${state} (${stateText(state)})`;

function reasonText({ reason, role }) {
	if (!reason || reason === "none")
		return "";
	const whose = role === "dispatcher" ? "the dispatcher's " : role === "worker" ? "the workers' " : "";
	return REASON_TEXTS.has(reason) ? `${whose}spinning ${REASON_TEXTS.get(reason)}` : reason;
}

function gainText({ gain, gain_of, gain_low, gain_high }) {
	if (gain === null)
		return "No gain was measured.";
	const what = gain_of === "progress" ? "the progress" : `the ${gain_of}`;
	const bounded = gain_low !== null && gain_high !== null;
	return `Spinning gave ${gain.toFixed(2)} times ${what} of parking` +
		(bounded ? ` (between ${gain_low.toFixed(2)} and ${gain_high.toFixed(2)}).` : ".") +
		(bounded && gain_low <= 1 && gain_high >= 1 ? " That range includes 1, which is no change." : "") +
		(bounded && gain_high < 1 ? " So it gets less done when it spins." : "") +
		(gain_of === "handoffs" ? " Handoffs only stand in for finished work." : "");
}

function verdictText(group) {
	if (!group.verdict)
		return ["The run has no closing report, so there is no verdict."];
	if (isOfPolling(group))
		return [element("b", "", POLL_VERDICT_TEXTS.get(group.verdict) || `Verdict: ${group.verdict}.`)];
	const cost = group.spinning_cpus === null || group.parked_cpus === null ? "" :
		` It used ${group.spinning_cpus.toFixed(2)} CPUs spinning, and ${group.parked_cpus.toFixed(2)} parked.`;
	const response = group.saved_ns > 0 ? ` Spinning shortened its response by ${formatTime(group.saved_ns)}.` : "";
	const obstacle = group.obstacle ? ` The shim stayed out of it: ${group.obstacle}.` : "";
	return [element("b", "", VERDICT_TEXTS.get(group.verdict) || `Verdict: ${group.verdict}.`),
		` ${gainText(group)}${response}${cost}${obstacle}`];
}

// The share of its time that a group spent in each state, over some columns.
function stateShares(columns, group) {
	const seconds = report.states.map((_, state) =>
		total(columns.map(column => column.groups[group].shares[state] * column.measured_s)));
	const all = total(seconds);
	return report.states.map((state, i) => ({ state, share: all ? seconds[i] / all : 0 }));
}

const SPINNING_STATES = ["dispatcher", "worker", "both"];
const STARTING_REASONS = ["backoff-over", "load-changed", "trial-passed"];

// The verdict and the shares are of the whole run, and do not show that spinning came to an end.
function stopText(run, group) {
	const spent = (column, states) => states.some(state => column.groups[group].shares[report.states.indexOf(state)] > 0);
	const last = run.columns.findLastIndex(column => spent(column, SPINNING_STATES));
	if (last < 0 || !run.columns.slice(last + 1).some(column => spent(column, ["off"])))
		return "";
	const stop = run.columns.slice(last, last + 2).filter(column => spent(column, ["off"]))
		.map(column => column.groups[group]).find(states => reasonText(states) && !STARTING_REASONS.includes(states.reason));
	return `It stopped spinning by ${clockAt(run, run.columns[last].end_s, true)}${stop ? `, because ${reasonText(stop)}` : ""}. ` +
		"After that it spun only in trials, if at all.";
}

function showGovernors(run) {
	run.groups.forEach((group, index) => {
		const states = stateShares(run.columns, index).filter(({ share }) => share);
		const reason = run.columns.map(column => reasonText(column.groups[index])).findLast(Boolean);
		byId("governors").append(element("div", "panel",
			element("h2", "", (isOfPolling(group) ? `Should the idle CPUs of ${group.name} poll?` : `Should ${group.name} spin?`) +
				(comparing ? ` (${RUN_TITLES[runs.indexOf(run)].toLowerCase()})` : "")),
			element("p", "", ...verdictText(group)),
			element("p", "", group.unfollowed && !isOfPolling(group) ?
				"No client followed the governor. The states are only what it published, not what the program did." : ""),
			element("p", "", isOfPolling(group) ? "" : stopText(run, index)),
			element("ul", "", ...states.sort((a, b) => b.share - a.share).map(({ state, share }) =>
				element("li", "", swatch(`state-${state}`), `${formatShare(share)} ${stateLabel(state)}`))),
			element("p", "", reason ? `The last change of state came because ${reason}.` : ""),
			element("p", "faint", "A thread that spins polls for its next piece of work, which costs " +
				"CPU time. One that parks sleeps, and has to be woken. The dispatcher hands work to the workers.")));
	});
}
