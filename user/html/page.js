// The report page: helpers, the head of the page, and its start. page.c describes the data.
// Names come from the traced machine, so they reach the document only as text nodes.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const runs = report.runs;
const comparing = runs.length === 2;
const RUN_TITLES = comparing ? ["Before", "After"] : [""];

const byId = id => document.getElementById(id);
const themeValue = name => getComputedStyle(document.body).getPropertyValue("--" + name).trim();
const largest = values => values.reduce((a, b) => Math.max(a, b), 0);

function element(tag, className, ...children) {
	const node = document.createElement(tag);
	if (className)
		node.className = className;
	node.append(...children);
	return node;
}

function threeDigits(value) {
	return value >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(3)));
}

function formatTime(ns) {
	for (const [size, unit] of [[1e9, "s"], [1e6, "ms"], [1e3, "\u00b5s"]])
		if (ns >= size * 0.9995)
			return `${threeDigits(ns / size)} ${unit}`;
	return `${Math.round(ns)} ns`;
}

const formatCount = count => Math.round(count).toLocaleString("en-US");
const formatTotal = count => count < 1e7 ? formatCount(count) :
	count.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const formatRate = rate => rate >= 100 ? formatCount(rate) : threeDigits(rate);
const formatShare = share => `${(100 * share).toFixed(1)}%`;

function formatDuration(seconds) {
	const whole = Math.round(seconds);
	if (whole < 120)
		return formatTime(seconds * 1e9);
	if (whole < 7200)
		return `${Math.floor(whole / 60)} min` + (whole % 60 ? ` ${whole % 60} s` : "");
	return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

// The figures of a row. Runs of different lengths are compared by rate, never by total.
const waitShare = row => row.sum_ns + row.run_ns ? row.sum_ns / (row.sum_ns + row.run_ns) : 0;
const perSecond = (amount, run) => run.measured_s ? amount / run.measured_s : 0;
const FIGURES = [
	comparing ?
		{ title: "waits/s", of: (row, run) => perSecond(row.count, run), format: formatRate, neutral: true } :
		{ title: "waits", of: row => row.count, format: formatTotal },
	comparing ?
		{ title: "wait time/s", of: (row, run) => perSecond(row.sum_ns, run), format: formatTime } :
		{ title: "total wait", of: row => row.sum_ns, format: formatTime },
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

function showRun(run, index) {
	const began = new Date(run.start_ms).toISOString().slice(0, 19).replace("T", " ");
	const count = `${formatCount(run.intervals)} report${run.intervals === 1 ? "" : "s"}`;
	byId("runs").append(element("p", "faint",
		element("b", "", comparing ? `${RUN_TITLES[index]}: ${run.name}` : run.name),
		` \u00b7 from ${began} UTC \u00b7 ${formatDuration(run.measured_s)} in ${count}`,
		run.discarded ? ` \u00b7 ${formatCount(run.discarded)} discarded (start or end not seen)` : ""));
}

function showNotices(run) {
	const notice = text => byId("runs").append(element("p", "notice", `${run.name}: ${text}`));
	if (run.cut_line)
		notice(`line ${run.cut_line} is cut short and was left out.`);
	if (run.dropped)
		notice(`${formatCount(run.dropped)} waits found no room for a row and are in no ` +
			"picture. Raise --size, or use fewer --keys.");
}

function showFigure(figure) {
	const values = runs.map(run => figure.of(run.total, run));
	const card = element("div", "", element("span", "faint", figure.title),
		element("b", "", figure.format(values.at(-1))));
	if (comparing)
		card.append(element("small", "faint", `was ${figure.format(values[0])} `,
			describeChange(figure, ...values)));
	byId("figures").append(card);
}

document.addEventListener("DOMContentLoaded", () => {
	document.title = `wakelat: ${runs.map(run => run.name).join(" against ")}`;
	byId("version").textContent = report.wakelat;
	runs.forEach(showRun);
	runs.forEach(showNotices);
	FIGURES.forEach(showFigure);
	showTable();
	showTimelines();
});
