// The cards above the pictures. They follow the zoom.
"use strict";

// The figures of a row. Runs of different lengths are compared by rate, never by total.
const waitShare = row => row.sum_ns + row.run_ns ? row.sum_ns / (row.sum_ns + row.run_ns) : 0;
const perSecond = (amount, { there_s }) => there_s ? amount / there_s : 0;
const WAIT_TIME = comparing ?
	{ title: "wait time/s", of: row => perSecond(row.sum_ns, row), format: formatTime } :
	{ title: "total wait", of: row => row.sum_ns, format: formatTime };
const PERMILLES = { p50_ns: 500, p90_ns: 900, p99_ns: 990, p999_ns: 999 };
const FIGURES = [
	comparing ?
		{ title: "waits/s", of: row => perSecond(row.count, row), format: formatRate, neutral: true } :
		{ title: "waits", of: row => row.count, format: formatTotal },
	WAIT_TIME,
	{ title: "wait %", of: waitShare, format: formatShare },
	...[["p50", "p50"], ["p90", "p90"], ["p99", "p99"], ["p99.9", "p999"], ["max", "max"]].map(
		([title, field]) => ({ title, of: row => row[field + "_ns"], format: formatTime })),
];

const formatFigure = (figure, value) => value === null ? "\u2013" : figure.format(value);

// The recorded time from the first column that `isThere` to the last, by the rule of presence.c.
function timeThere(columns, isThere) {
	let seconds = 0, seen = 0, silence = 0;
	for (const column of columns) {
		if (!isThere(column)) {
			silence += seen ? column.measured_s : 0;
			continue;
		}
		seconds += column.measured_s + (seen >= 3 && silence > 10 * seconds / seen ? 0 : silence);
		silence = 0;
		seen++;
	}
	return seconds;
}

// Two percentiles that are each within 7% can differ by 14% with no real change.
function describeChange(figure, before, after) {
	if (!before || !after)
		return "";
	const ratio = after / before;
	const times = factor => `${factor.toFixed(factor < 10 ? 1 : 0)}\u00d7`;
	const percent = Math.round(100 * (ratio - 1));
	if (!percent)
		return "";
	const text = ratio >= 2 ? `${times(ratio)} more` :
		ratio <= 0.5 ? `${times(1 / ratio)} less` :
		`${percent < 0 ? "\u2212" : "+"}${Math.abs(percent)}%`;
	const clear = !figure.neutral && Math.max(ratio, 1 / ratio) > 1.15;
	return element("span", clear ? (ratio < 1 ? "better" : "worse") : "", text);
}

// The count in each fine bucket, over some columns.
function fineCounts(columns) {
	const counts = report.fine_bounds.map(() => 0);
	for (const { fine, first_fine } of columns)
		fine.forEach((count, i) => counts[first_fine + i] += count);
	return counts;
}

// By nearest rank, as histogram_percentile() in stats/histogram.c.
function percentile(counts, permille, max_ns) {
	const count = total(counts), rank = Math.ceil(count * permille / 1000);
	if (rank === count)
		return max_ns;
	let seen = 0;
	const [low, high] = report.fine_bounds[counts.findIndex(more => (seen += more) >= rank)];
	return (low + Math.max(low, Math.min(high, max_ns))) / 2;
}

function waitsInView(run) {
	const columns = inView(run, run.columns), there_s = timeThere(columns, column => column.count);
	if (!isZoomed(run))
		return { ...run.total, there_s };
	const counts = fineCounts(columns), row = { there_s, max_ns: largest(columns.map(column => column.max_ns)) };
	for (const field of ["count", "sum_ns", "run_ns"])
		row[field] = total(columns.map(column => column[field]));
	for (const [field, permille] of Object.entries(PERMILLES))
		row[field] = percentile(counts, permille, row.max_ns);
	return row;
}

const asName = name => name || "none";
// Cards that stand side by side may be about different waiters, so each has a note of whose it is.
function waiterNote(shares) {
	const [first, second] = sumBy(shares, share => share.waiter);
	return first ? `${second ? "most of all " : ""}for ${first.waiter}` : "";
}
const stallNote = stall => !stall ? "" :
	`of ${stall.waiter}${stall.culprits.length ? `, behind ${stall.culprits[0].name}` : ""}`;
const CAUSE_FIGURES = [
	WAIT_TIME,
	...["cause", "culprit"].map(field => ({ title: `leading ${field}`, of: sums => sums[field], format: asName, isName: true,
		note: sums => waiterNote(sums.shares.filter(share => sums[field] && share[field] === sums[field])) })),
];
const STALL_FIGURES = [
	{ title: "stalls shown", of: sums => sums.stalls.length, format: formatCount, neutral: true },
	{ title: "longest stall", of: sums => sums.stalls[0]?.ns || 0, format: ns => ns ? formatTime(ns) : "none",
		note: sums => stallNote(sums.stalls[0]) },
];

// The row of a stretch that was not recorded is null: zeros would say that nothing waited.
function card(figure, rows) {
	const values = rows.map(row => row && figure.of(row));
	const node = element("div", "", element("span", "faint", figure.title),
		element("b", figure.isName ? "name" : "", formatFigure(figure, values.at(-1))));
	if (figure.note && rows.at(-1))
		node.append(element("small", "faint", figure.note(rows.at(-1))));
	if (comparing)
		node.append(element("small", "faint", `was ${formatFigure(figure, values[0])}`),
			element("small", "faint", figure.isName ? "" : describeChange(figure, ...values)));
	return node;
}

const reportsOf = run => run.intervals ? run.columns : run.causes.columns;
const isRecorded = run => !reportsOf(run).length || inView(run, reportsOf(run)).length > 0 ||
	(!hasIntervals && stallsInView(run).length > 0);

function describeScope(run) {
	const columns = reportsOf(run);
	return !isZoomed(run) ? "the whole run" : describeStretch(run,
		columns.length ? inView(run, columns) : [{ start_s: run.view[0], end_s: run.view[1] }]);
}

function showFigures() {
	const rows = runs.map(run => !isRecorded(run) ? null : hasIntervals ? waitsInView(run) : sumCauses(run));
	const figures = hasIntervals ? FIGURES :
		[...CAUSE_FIGURES, ...(runs.some(run => run.causes.stalls.length) ? STALL_FIGURES : [])];
	const whom = !hasIntervals && chosenWaiter !== null ? `${chosenWaiter}, over ` : "";
	byId("figures").replaceChildren(...figures.map(figure => card(figure, rows)));
	const [first, second] = runs.map(describeScope);
	const [before, after] = rows.map(row => formatDuration(row?.there_s ?? 0));
	byId("figures-scope").textContent = `These figures are for ${whom}` +
		(comparing ? `${second} after, against ${first} before. Rates are over ${after} after, and ${before} before.` : `${first}.`);
}
