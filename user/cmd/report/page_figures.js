// The cards above the pictures. They follow the zoom.
"use strict";

// The figures of a row. Runs of different lengths are compared by rate, never by total.
const waitShare = row => row.sum_ns + row.run_ns ? row.sum_ns / (row.sum_ns + row.run_ns) : 0;
const perSecond = (amount, { measured_s }) => measured_s ? amount / measured_s : 0;
const WAIT_TIME = comparing ?
	{ title: "wait time/s", of: (row, run) => perSecond(row.sum_ns, run), format: formatTime } :
	{ title: "total wait", of: row => row.sum_ns, format: formatTime };
const PERMILLES = { p50_ns: 500, p90_ns: 900, p99_ns: 990, p999_ns: 999 };
const FIGURES = [
	comparing ?
		{ title: "waits/s", of: (row, run) => perSecond(row.count, run), format: formatRate, neutral: true } :
		{ title: "waits", of: row => row.count, format: formatTotal },
	WAIT_TIME,
	{ title: "wait %", of: waitShare, format: formatShare },
	...[["p50", "p50"], ["p90", "p90"], ["p99", "p99"], ["p99.9", "p999"], ["max", "max"]].map(
		([title, field]) => ({ title, of: row => row[field + "_ns"], format: formatTime })),
];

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
	if (!isZoomed(run))
		return { ...run.total, measured_s: run.measured_s };
	const columns = inView(run, run.columns), counts = fineCounts(columns);
	const row = { max_ns: largest(columns.map(column => column.max_ns)) };
	for (const field of ["count", "sum_ns", "run_ns", "measured_s"])
		row[field] = total(columns.map(column => column[field]));
	for (const [field, permille] of Object.entries(PERMILLES))
		row[field] = percentile(counts, permille, row.max_ns);
	return row;
}

const asName = name => name || "none";
const CAUSE_FIGURES = [
	WAIT_TIME,
	{ title: "leading cause", of: sums => sums.cause, format: asName, isName: true },
	{ title: "leading culprit", of: sums => sums.culprit, format: asName, isName: true },
];
const STALL_FIGURES = [
	{ title: "stalls shown", of: sums => sums.stalls.length, format: formatCount, neutral: true },
	{ title: "longest stall", of: sums => sums.stalls[0]?.ns || 0, format: ns => ns ? formatTime(ns) : "none" },
];

function card(figure, rows) {
	const values = rows.map(row => figure.of(row, row));
	const node = element("div", "", element("span", "faint", figure.title),
		element("b", figure.isName ? "name" : "", figure.format(values.at(-1))));
	if (comparing)
		node.append(element("small", "faint", `was ${figure.format(values[0])}`),
			element("small", "faint", figure.isName ? "" : describeChange(figure, ...values)));
	return node;
}

function describeScope(run) {
	const columns = run.intervals ? run.columns : run.causes.columns;
	return !isZoomed(run) ? "the whole run" : describeStretch(run,
		columns.length ? inView(run, columns) : [{ start_s: run.view[0], end_s: run.view[1] }]);
}

function showFigures() {
	const rows = runs.map(run => hasIntervals ? waitsInView(run) : sumCauses(run));
	const figures = hasIntervals ? FIGURES :
		[...CAUSE_FIGURES, ...(runs.some(run => run.causes.stalls.length) ? STALL_FIGURES : [])];
	const whom = !hasIntervals && chosenWaiter !== null ? `${chosenWaiter}, over ` : "";
	byId("figures").replaceChildren(...figures.map(figure => card(figure, rows)));
	const [first, second] = runs.map(describeScope);
	byId("figures-scope").textContent = `These figures are for ${whom}` +
		(comparing ? `${second} after, against ${first} before.` : `${first}.`);
}
