// What why and slow found: findings, who was behind whom, stalls, and where each waiter's time went.
"use strict";

const CAUSE_TEXTS = new Map([
	["contention", "other threads held its CPU"],
	["throttled", "its cgroup was over its CPU quota"],
	["budget", "it had used up its real-time budget"],
	["interrupts", "interrupt handlers held its CPU"],
	["steal", "the hypervisor held its CPU"],
	["waking CPU", "an idle CPU had yet to wake"],
]);
// "idle" would read as though the workload were.
const partWords = part => part === "idle" ? "waking CPU" : part;
const OTHERS = "(others)"; // as in names.c
const FIRST_ROWS = 10, FIRST_FINDINGS = 5;
const causeColour = cause => CAUSE_TEXTS.has(cause) ? `cause-${cause.split(" ")[0]}` : "other";
const hasCauses = run => run.causes.reports > 0 || run.causes.stalls.length > 0;

// The one waiter whose causes are shown, or null for all.
let chosenWaiter = null;
const ofChosen = things => chosenWaiter === null ? things : things.filter(thing => thing.waiter === chosenWaiter);

// Replaces each name's number by its text.
function unpackCauses(causes) {
	const { names, columns, stalls, waiters } = causes;
	const resolve = (things, ...fields) =>
		things.forEach(thing => fields.forEach(field => thing[field] = names[thing[field]]));
	for (const column of columns)
		column.shares = Array.from({ length: column.shares.length / 5 }, (_, i) => {
			const [waiter, cause, culprit, own, ns] = column.shares.slice(5 * i, 5 * i + 5);
			return { waiter: names[waiter], cause: partWords(names[cause]), culprit: names[culprit], own, ns };
		});
	resolve(stalls, "waiter", "thread", "cause", "trace");
	stalls.forEach(stall => stall.cause = partWords(stall.cause));
	resolve([...waiters, ...waiters.flatMap(w => w.parts), ...stalls.flatMap(s => s.culprits)], "name");
	resolve(waiters.flatMap(waiter => waiter.findings), "kind");
	// The others only have findings in a line about the whole machine.
	causes.measured = waiters.filter(waiter => waiter.reports);
	// A stall names its workload and thread, which reports by other keys cannot be matched with.
	const known = new Set(causes.measured.map(waiter => waiter.name));
	causes.stalls_match = !known.size || stalls.some(stall => known.has(stall.waiter));
	stalls.forEach(stall => stall.culprits.sort((a, b) => b.ns - a.ns));
	// A finding's culprits are those of all its stalls together.
	if (!causes.every_stall)
		stalls.forEach(stall => stall.culprits.forEach(culprit => culprit.ns = 0));
}
runs.forEach(run => unpackCauses(run.causes));

// Sums the `ns` of the things that have the same key. Each sum looks like its first; largest first.
function sumBy(things, keyOf) {
	const sums = new Map();
	for (const thing of things) {
		const key = keyOf(thing);
		if (sums.has(key))
			sums.get(key).ns += thing.ns;
		else
			sums.set(key, { ...thing });
	}
	return [...sums.values()].sort((a, b) => b.ns - a.ns);
}

const byCause = shares => sumBy(shares, share => share.cause);
const byCulprit = shares => sumBy(shares.filter(share => share.culprit), share => share.culprit);
const stallsOf = (run, waiter) => run.causes.stalls.filter(stall =>
	!run.causes.stalls_match || [null, stall.waiter, stall.thread].includes(waiter));
const stallsInView = run => inView(run, stallsOf(run, chosenWaiter));

// Without a report of why, the stalls are all that is known.
function sharesOfStall({ waiter, cause, ns, culprits }) {
	const rest = ns - total(culprits.map(culprit => culprit.ns));
	return [...culprits.map(({ name, ns }) => ({ waiter, cause: "contention", culprit: name, ns })),
		...(rest > 0 ? [{ waiter, cause, culprit: "", ns: rest }] : [])];
}

function sumCauses(run) {
	const columns = inView(run, run.causes.columns), stalls = stallsInView(run);
	const shares = run.causes.reports ? ofChosen(columns.flatMap(column => column.shares)) :
		stalls.flatMap(sharesOfStall);
	return {
		columns, stalls, shares,
		sum_ns: total(shares.map(share => share.ns)),
		// A history has no line for a workload that is there and well.
		there_s: !run.causes.reports ? run.view[1] - run.view[0] :
			timeThere(columns, column => run.causes.is_history || ofChosen(column.shares).length),
		cause: byCause(shares)[0]?.cause || "",
		culprit: byCulprit(shares).find(sum => sum.culprit !== OTHERS)?.culprit || "",
	};
}

function linkButton(text, action) {
	return Object.assign(element("button", "link", text), { onclick: action });
}

// Appends the first items to `parent`. Returns a button for more, which hides itself at the end
// and raises `fold.limit`.
function appendSome(parent, items, nodeOf, fold) {
	const button = element("button");
	const append = () => {
		const nodes = items.slice(parent.children.length, fold.limit).map(nodeOf);
		parent.append(...nodes);
		button.textContent = `Show more (${formatCount(items.length - parent.children.length)} left)`;
		button.hidden = parent.children.length === items.length;
		return nodes[0];
	};
	button.onclick = () => {
		fold.limit *= 5;
		Object.assign(append(), { tabIndex: -1 }).focus();
	};
	append();
	return button;
}

// `columns` is a list of [title, class, function from an item to its cell's content].
// Each zoom makes the listings anew, so the run remembers how far each is unfolded.
function listing(run, id, title, help, columns, items) {
	const fold = (run.folds ??= {})[id] ??= { limit: FIRST_ROWS };
	const body = element("tbody");
	const head = element("tr", "", ...columns.map(([text, className]) => element("th", className, text)));
	const more = appendSome(body, items, item => element("tr", "",
		...columns.map(([, className, content]) => element("td", className, ...[content(item)].flat()))), fold);
	return element("div", id, element("h2", "", title), element("p", "faint", help),
		items.length ? followScroll(element("div", "scroll", element("table", "", element("thead", "", head), body))) :
			element("p", "", isRecorded(run) ? "None." : "Not recorded."), more);
}

function stack(parts) {
	return element("div", "stack", ...parts.map(([share, colour]) => {
		const part = element("i");
		part.style.width = `${100 * share}%`;
		part.style.background = `var(--${colour})`;
		return part;
	}));
}

const causeLabel = cause => cause ? [swatch(causeColour(cause)), cause] : "\u2013";

function behindListing(run, { columns, shares, sum_ns }) {
	const pairs = sumBy(shares, share => `${share.waiter}\n${share.cause}\n${share.culprit}\n${share.own}`);
	const scope = !run.causes.reports ? "Within the stalls alone" :
		isZoomed(run) ? `For ${describeStretch(run, columns)}` : "For the whole run";
	const holder = ({ cause, culprit, own }) => culprit ?
		[culprit, element("span", "faint", own ? " (its own threads)" : "")] :
		element("span", "faint", CAUSE_TEXTS.get(cause) || "it could not be seen");
	const summed = columns.some(column => column.shares.some(share => share.waiter === OTHERS)) ?
		` The smallest amounts are summed under ${OTHERS}, so a named one may be too low.` : "";
	return listing(run, "behind", "Who was behind whom",
		`${scope}. Blame goes by the time that the culprit held the CPU.${summed}`, [
			["waiter", "text", pair => pair.waiter],
			["behind", "text", holder],
			["cause", "words", pair => causeLabel(pair.cause)],
			["time", "", pair => formatTime(pair.ns)],
			["of all waiting", "", pair => formatShare(pair.ns / sum_ns)],
			["", "picture", pair => stack([[pair.ns / pairs[0].ns, causeColour(pair.cause)]])],
		], pairs);
}

const stallThread = stall => stall.thread ? `${stall.thread} (${stall.tid})` : "";
const stallLength = stall => formatTime(stall.ns) + (stall.open ? ", not yet over" : "");
const stallCulprits = stall => stall.culprits.map(({ name, ns }) => ns ? `${name} ${formatTime(ns)}` : name).join(", ");

function stallListing(run, stalls) {
	const { stalls_seen, stalls: kept, every_stall } = run.causes;
	const help = [isZoomed(run) ? "In the stretch shown, longest first." : "Longest first.",
		every_stall ? "" : "Each is the longest of a finding; slow lists them all.",
		chosenWaiter !== null && !run.causes.stalls_match ? "These are of all waiters." : "",
		stalls_seen > kept.length ?
			`The page holds the ${formatCount(kept.length)} longest of ${formatCount(stalls_seen)}.` : ""];
	const ifAny = (field, column) => kept.some(stall => stall[field]) ? [column] : [];
	return listing(run, "stalls", "Stalls", help.join(" "), [
		["waiter", "text", stall => stall.waiter],
		["until", "", stall => linkButton(clockAt(run, stall.end_s, true), () => goTo(run, stall))],
		["length", "", stallLength],
		...ifAny("thread", ["thread", "text", stallThread]),
		...ifAny("cause", ["cause", "words", stall => causeLabel(stall.cause)]),
		["behind", "text", stall => stallCulprits(stall) || "\u2013"],
		...ifAny("trace", ["trace", "text", stall => stall.trace]),
	], stalls);
}

const partNs = (waiter, name) => waiter.parts.find(part => part.name === name)?.ns || 0;

function waiterListing(run) {
	const waiters = run.causes.measured.filter(waiter => chosenWaiter === null || waiter.name === chosenWaiter)
		.sort((a, b) => partNs(b, "waiting") - partNs(a, "waiting"));
	const share = (waiter, name) => partNs(waiter, name) / (total(waiter.parts.map(part => part.ns)) || 1);
	const blocked = waiter => waiter.parts.filter(({ name }) => name !== "running" && name !== "waiting")
		.sort((a, b) => b.ns - a.ns).slice(0, 3)
		.map(({ name }) => `${name} ${formatShare(share(waiter, name))}`).join(", ");
	return listing(run, "waiters", "Where the time went",
		(isZoomed(run) ? "This table cannot follow the zoom. " : "") +
		"Shares of the threads' time, over all of a waiter's reports.", [
			["waiter", "text", waiter => waiter.name],
			["reports", "", waiter => formatCount(waiter.reports)],
			["waits", "", waiter => formatTotal(waiter.count)],
			["worst p99", "", waiter => formatTime(waiter.worst_p99_ns)],
			["max", "", waiter => formatTime(waiter.max_ns)],
			["running", "", waiter => formatShare(share(waiter, "running"))],
			["waiting", "", waiter => formatShare(share(waiter, "waiting"))],
			["blocked on", "words", waiter => blocked(waiter) || "\u2013"],
		], waiters);
}

function showCauses() {
	byId("causes").replaceChildren(...runs.filter(hasCauses).flatMap(run => {
		const sums = sumCauses(run), listings = [behindListing(run, sums)];
		if (run.causes.stalls.length)
			listings.push(stallListing(run, sums.stalls));
		if (run.causes.measured.length)
			listings.push(waiterListing(run));
		if (comparing)
			listings.forEach(node => node.firstChild.append(`, ${RUN_TITLES[runs.indexOf(run)].toLowerCase()}`));
		return listings;
	}));
}

const isOfStalls = finding => finding.kind === "stall" || finding.kind === "starved";

// Nothing that was chosen before may hide the finding.
function goToFinding(run, finding) {
	const stall = isOfStalls(finding) && stallsOf(run, finding.waiter).find(one => overlap(one, finding));
	if (chosenWaiter !== finding.waiter) {
		chosenWaiter = null;
		byId("waiter").selectedIndex = 0;
	}
	if (run.causes.requests.some(sample => sample.service === finding.waiter))
		shownService = finding.waiter;
	goTo(run, stall || finding, `${finding.waiter}: ${finding.kind}\n${finding.text}`);
}

function findingItem(run, finding) {
	const when = linkButton(describeStretch(run, [finding]), () => goToFinding(run, finding));
	return element("li", "", nameNode(finding.waiter), ": ", element("b", "", finding.kind),
		element("span", "faint", `, ${finding.request_ns ? `${formatTime(finding.request_ns)} of a request` :
			formatTime(finding.ns)} in ${counted(finding.reports, "report")}; `,
			finding.reports > 1 ? "worst at " : "at ", when),
		element("p", "", finding.text));
}

function showFindings(run) {
	const { waiters, has_findings, is_history } = run.causes, list = element("ol");
	if (!has_findings && !is_history)
		return;
	// A stall costs little beside a busy or throttled process, and must not be pushed out of sight.
	const findings = waiters.flatMap(({ name, rank, findings }) =>
		findings.map(one => ({ ...one, waiter: name, rank, stalled: findings.some(isOfStalls) })))
		.sort((a, b) => a.rank - b.rank || b.stalled - a.stalled || b.request_ns - a.request_ns || b.ns - a.ns);
	const more = appendSome(list, findings, one => findingItem(run, one),
		{ limit: Math.max(FIRST_FINDINGS, findings.findIndex(isOfStalls) + 1) });
	byId("findings").append(element("div", "panel",
		element("h2", "", comparing ? `Findings, ${RUN_TITLES[runs.indexOf(run)].toLowerCase()}` : "Findings"),
		findings.length ? list : element("p", "", "None in the time that was recorded."), more,
		element("p", "faint", is_history ? "A history keeps a workload's waits only for the periods " +
			"in which it had a finding, so the figures below leave out ordinary waiting." : "")));
}

function showWaiterChoice() {
	const shares = runs.flatMap(run => sumCauses(run).shares);
	const names = [...new Set([...sumBy(shares, share => share.waiter).map(sum => sum.waiter),
		...runs.flatMap(run => run.causes.measured.map(waiter => waiter.name))])];
	byId("waiter-choice").hidden = names.length < 2;
	for (const name of ["all waiters", ...names])
		byId("waiter").append(element("option", "", name));
	byId("waiter").onchange = () => {
		chosenWaiter = names[byId("waiter").selectedIndex - 1] ?? null;
		refresh();
	};
}
