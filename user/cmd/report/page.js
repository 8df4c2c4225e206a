// The report page: helpers, the head of the page, and its start. page_data.c writes the data.
// Names come from the traced machine, so they reach the document only as text nodes.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const runs = report.runs;
const comparing = runs.length === 2;
const RUN_TITLES = comparing ? ["Before", "After"] : [""];

const byId = id => document.getElementById(id);
const themeValue = name => getComputedStyle(document.body).getPropertyValue("--" + name).trim();
const largest = values => values.reduce((a, b) => Math.max(a, b), 0);
const total = values => values.reduce((a, b) => a + b, 0);

// Whatever has a place on the time axis gets it as seconds from its run's start.
function placeInTime(thing) {
	thing.start_s = thing.start_us / 1e6;
	thing.end_s = thing.end_us / 1e6;
}

// A run's `view` is the stretch that is shown, as [from, to]; it is `whole` until a zoom.
for (const run of runs) {
	const { columns, stalls, waiters } = run.causes;
	[run, run.trend_span, ...run.columns, ...columns, ...stalls, ...waiters.flatMap(w => w.findings)]
		.forEach(placeInTime);
	run.view = run.whole = [run.start_s, Math.max(run.end_s, run.start_s + 1e-3)];
}

const isZoomed = run => run.view !== run.whole;
const inView = (run, things) => isZoomed(run) ?
	things.filter(thing => thing.end_s > run.view[0] && thing.start_s < run.view[1]) : things;
const overlap = (a, b) => a.start_s < b.end_s && b.start_s < a.end_s;
const hasIntervals = runs.some(run => run.intervals);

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

const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const dateAt = (run, seconds) =>
	new Date(Math.round(run.start_ms + seconds * 1000)).toISOString().replace("T", " ");

const hasDays = run => dateAt(run, run.whole[0]).slice(0, 10) !== dateAt(run, run.whole[1]).slice(0, 10);
const clockAt = (run, seconds, precise) => dateAt(run, seconds).slice(hasDays(run) ? 5 : 11, precise ? 23 : 19);

// The time that some columns cover. Figures are never cut finer than a report.
function describeStretch(run, columns) {
	if (!columns.length)
		return "a stretch with no report";
	const from = columns[0].start_s, to = columns.at(-1).end_s;
	return [from, to].map(at => clockAt(run, at, to - from < 10)).join(" to ");
}

function swatch(colour, className = "") {
	const node = element("i", `swatch ${className}`);
	if (colour)
		node.style.background = `var(--${colour})`;
	return node;
}

const nameNode = name => element("span", "name", name);
const runTitle = run => comparing ? `${RUN_TITLES[runs.indexOf(run)]}: ${run.name}` : run.name;

function showRun(run) {
	const { reports, measured_s, is_history } = run.causes, parts = [];
	if (run.intervals)
		parts.push(`${formatDuration(run.measured_s)} in ${counted(run.intervals, "report")}`);
	if (is_history)
		parts.push(`${formatDuration(measured_s)} recorded, of ${formatDuration(run.end_s)}`);
	else if (reports)
		parts.push(`causes of ${formatDuration(measured_s)} in ${counted(reports, "report")}`);
	if (run.discarded)
		parts.push(`${formatCount(run.discarded)} discarded (start or end not seen)`);
	byId("runs").append(element("p", "faint", element("b", "", runTitle(run)),
		["", `from ${dateAt(run, 0).slice(0, 19)} UTC`, ...parts].join(" \u00b7 ")));
}

function showNotices(run) {
	const notice = text => byId("runs").append(element("p", "notice", `${run.name}: ${text}.`));
	const dropped = run.dropped + run.causes.dropped;
	run.notices.forEach(notice);
	if (dropped)
		notice(`${formatCount(dropped)} waits found no room for a row and are in no ` +
			"picture. Raise --size, or use fewer --keys");
	if (run.causes.lost_stalls)
		notice(`${counted(run.causes.lost_stalls, "stall")} came too fast to be written`);
	if (run.overflowed || run.causes.overflowed)
		notice("it has more names than a page can tell apart, so the later ones are summed as others");
}

// Shows the current views, and the current choice of waiter.
function refresh() {
	showFigures();
	showCauses();
	markZoomInTable();
	drawTimelines();
}

document.addEventListener("DOMContentLoaded", () => {
	document.title = `wakelat: ${runs.map(run => run.name).join(" against ")}`;
	byId("version").textContent = report.wakelat;
	runs.forEach(showRun);
	runs.forEach(showNotices);
	runs.forEach(showGovernors);
	if (shownService)
		byId("heading").textContent = "Requests, and waits for a CPU";
	runs.forEach(showServices);
	runs.forEach(showFindings);
	showWaiterChoice();
	showTable();
	showTimelines();
	refresh();
});
