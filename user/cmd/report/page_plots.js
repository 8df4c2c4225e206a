// Draws the pictures that share a time axis. Each function takes a run and a canvas.
"use strict";

const LEFT = 58, RIGHT = 12, PAD = 7;
const PERCENTILES = ["p50", "p90", "p99", "max"];
const FINE_PER_BAND = 4; // a band of the heat map is half a doubling
const NAMED_CULPRITS = 5;
const LONG_WAIT_NS = 50e6; // the default of --stall

const secondsOf = column => Math.max(column.measured_s, 1e-9);
const isPatchy = column => column.measured_s < 0.99 * (column.end_s - column.start_s) - 1e-5;
const totalSeconds = columns => total(columns.map(secondsOf));

// Each is [from, to, count].
function bandsOf(columns) {
	const counts = new Map();
	for (const { fine, first_fine } of columns)
		fine.forEach((count, i) => {
			const first = first_fine + i - (first_fine + i) % FINE_PER_BAND;
			if (count)
				counts.set(first, (counts.get(first) || 0) + count);
		});
	const bounds = report.fine_bounds;
	return [...counts].map(([first, count]) => [Math.max(0, bounds[first][0] - 1),
		bounds[Math.min(first + FINE_PER_BAND, bounds.length) - 1][1], count]);
}

function latencyScale(low, high) {
	low = Math.max(100, 10 ** Math.floor(Math.log10(low)));
	return { low, high: Math.max(high, low * 100) };
}

// One latency axis and one colour scale serve both runs, so that their pictures compare.
function findHeatScale(columns) {
	let low = Infinity, high = 0, fewest = Infinity, most = 0;
	for (const column of columns)
		for (const [from, to, count] of bandsOf([column])) {
			low = Math.min(low, from);
			high = Math.max(high, to);
			fewest = Math.min(fewest, count / secondsOf(column));
			most = Math.max(most, count / secondsOf(column));
		}
	return high ? { ...latencyScale(low, high), fewest, most: Math.max(most, fewest * 2) } :
		{ low: 1e3, high: 1e6, fewest: 1, most: 10 };
}

const heatScale = findHeatScale(runs.flatMap(run => run.columns));
const stallLengths = runs.flatMap(run => run.causes.stalls.map(stall => stall.ns));
const stallScale = latencyScale(Math.min(1e9, ...stallLengths), largest(stallLengths));

const logPosition = (value, low, high) =>
	Math.min(1, Math.max(0, Math.log(value / low) / Math.log(high / low)));

function heatColours() {
	const stops = themeValue("heat").split(/,\s*/).map(colour => [1, 3, 5].map(
		at => parseInt(colour.slice(at, at + 2), 16)));
	return Array.from({ length: 64 }, (_, step) => {
		const at = step / 64 * (stops.length - 1), from = Math.floor(at);
		return `rgb(${stops[from].map((part, i) =>
			Math.round(part + (stops[from + 1][i] - part) * (at - from)))})`;
	});
}

// A cleared canvas with its axes' arithmetic.
function openPlot(run, canvas, height, scale = heatScale) {
	const width = canvas.clientWidth, ratio = window.devicePixelRatio || 1;
	canvas.style.height = `${height}px`;
	canvas.width = width * ratio;
	canvas.height = height * ratio;
	const pen = canvas.getContext("2d");
	pen.scale(ratio, ratio);
	pen.font = "11px system-ui, sans-serif";
	pen.textBaseline = "middle";
	const [from, to] = run.view, right = width - RIGHT;
	return {
		run, pen, height, right, scale,
		x: s => LEFT + Math.min(1, Math.max(0, (s - from) / (to - from))) * (right - LEFT),
		y: ns => height - PAD - logPosition(ns, scale.low, scale.high) * (height - 2 * PAD),
	};
}

function drawRule({ pen, right }, y, label) {
	pen.textAlign = "right";
	pen.fillStyle = themeValue("rule");
	pen.fillRect(LEFT - 3, Math.round(y), right - LEFT + 3, 1);
	pen.fillStyle = themeValue("faint");
	pen.fillText(label, LEFT - 7, y);
}

function drawLatencyAxis(plot) {
	for (let ns = plot.scale.low; ns <= plot.scale.high; ns *= 10)
		drawRule(plot, plot.y(ns), formatTime(ns));
}

// The stretches of the run that no column covers, and that are wide enough to see.
function gapsIn(run, columns) {
	const least = viewLength(run) / plotWidth(run), gaps = [];
	let covered = run.whole[0];
	for (const { start_s, end_s } of [...columns, { start_s: run.whole[1] }]) {
		if (start_s - covered > least)
			gaps.push({ start_s: covered, end_s: start_s });
		covered = Math.max(covered, end_s);
	}
	return gaps;
}

// Time that was not recorded must not look like time in which nothing happened.
function drawGaps({ run, pen, height, x }, columns) {
	pen.save();
	pen.beginPath();
	for (const gap of inView(run, gapsIn(run, columns)))
		pen.rect(x(gap.start_s), 0, x(gap.end_s) - x(gap.start_s), height);
	pen.clip();
	pen.clearRect(0, 0, pen.canvas.clientWidth, height);
	pen.beginPath();
	for (let at = 0; at < pen.canvas.clientWidth + height; at += 8) {
		pen.moveTo(at, 0);
		pen.lineTo(at - height, height);
	}
	pen.strokeStyle = themeValue("other");
	pen.lineWidth = 0.6;
	pen.stroke();
	pen.restore();
}

// The columns in view, gathered so that each strip is at least a pixel wide and none is hidden.
function strips(plot, columns) {
	const all = [];
	for (const column of inView(plot.run, columns)) {
		const left = Math.min(Math.round(plot.x(column.start_s)), plot.right - 1);
		if (all.at(-1)?.left !== left)
			all.push({ left, columns: [] });
		all.at(-1).columns.push(column);
		all.at(-1).width = Math.max(1, Math.round(plot.x(column.end_s)) - left);
	}
	return all;
}

// A wait is counted in the report in which it ended, so it began at most its length before that
// report. Each of these is a cell of long waits, with the stretch in which they lay.
function findLongWaits(columns) {
	let recordedSince;
	return columns.flatMap((column, i) => {
		if (column.start_s !== columns[i - 1]?.end_s)
			recordedSince = column.start_s;
		return (column.max_ns < LONG_WAIT_NS ? [] : bandsOf([column]))
			.map(([from, to]) => ({ from, to, column, ns: Math.min(to, column.max_ns), end_s: column.end_s }))
			.filter(({ ns }) => ns >= LONG_WAIT_NS)
			.map(wait => ({ ...wait, start_s: Math.max(recordedSince, column.start_s - wait.ns / 1e9) }));
	});
}
runs.forEach(run => run.longWaits = findLongWaits(run.columns));

// Colour goes by count, so the waits that matter most are the faintest. They get a frame.
function frameLongWaits({ run, pen, x, y }) {
	pen.fillStyle = themeValue("accent");
	for (const { from, to, start_s, end_s } of inView(run, run.longWaits)) {
		const [left, right, top, bottom] = [x(start_s), x(end_s), y(to), y(from)].map(Math.round);
		pen.fillRect(left - 2, top - 2, right - left + 4, bottom - top + 4);
	}
}

function drawHeat(run, canvas) {
	const plot = openPlot(run, canvas, 260), colours = heatColours();
	drawLatencyAxis(plot);
	drawGaps(plot, run.columns);
	frameLongWaits(plot);
	for (const strip of strips(plot, run.columns)) {
		const seconds = totalSeconds(strip.columns);
		for (const [from, to, count] of bandsOf(strip.columns)) {
			const [bottom, top] = [from, to].map(ns => Math.round(plot.y(ns)));
			const level = logPosition(count / seconds, heatScale.fewest, heatScale.most);
			plot.pen.fillStyle = colours[Math.round(level * (colours.length - 1))];
			plot.pen.fillRect(strip.left, top, strip.width, Math.max(1, bottom - top));
		}
	}
}

// Where reports share a pixel, the line shows the worst of them: a spike must not vanish.
function drawPercentiles(run, canvas) {
	const plot = openPlot(run, canvas, 190), pen = plot.pen, all = strips(plot, run.columns);
	drawLatencyAxis(plot);
	drawGaps(plot, run.columns);
	pen.lineJoin = "round";
	for (const name of [...PERCENTILES].reverse()) {
		let end = null;
		pen.beginPath();
		for (const strip of all) {
			const ns = largest(strip.columns.map(column => column[name + "_ns"]));
			if (!ns)
				continue;
			pen[end !== null && strip.left <= end + 1 ? "lineTo" : "moveTo"](strip.left, plot.y(ns));
			end = strip.left + strip.width;
			pen.lineTo(end, plot.y(ns));
		}
		pen.strokeStyle = themeValue(name);
		pen.lineWidth = name === "max" || all.length > 300 ? 1 : 1.6;
		pen.stroke();
	}
}

// `parts` is a list of [height, colour], from the bottom up.
function drawStack({ pen }, strip, bottom, parts) {
	for (const [height, colour] of parts) {
		pen.fillStyle = colour;
		pen.fillRect(strip.left, bottom -= height, strip.width, height);
	}
}

// A state changes far more often than a report is made, so each strip stacks the states' shares.
function drawStates(run, canvas, group) {
	const plot = openPlot(run, canvas, 44);
	const colours = report.states.map(state => themeValue(`state-${state}`));
	drawGaps(plot, run.columns);
	for (const strip of strips(plot, run.columns))
		drawStack(plot, strip, plot.height - 2, stateShares(strip.columns, group)
			.map(({ share }, state) => [share * (plot.height - 4), colours[state]]).reverse());
	plot.pen.fillStyle = themeValue("faint");
	plot.pen.textAlign = "right";
	plot.pen.fillText("100%", LEFT - 7, 7);
	plot.pen.fillText("0%", LEFT - 7, plot.height - 6);
}

const waitRate = (column, wanted = () => true) =>
	total(ofChosen(column.shares).filter(wanted).map(share => share.ns)) / secondsOf(column);

// The least of 1, 2, 4, 6 or 8 times a power of ten that is not below `value`; its half is round too.
function roundUp(value) {
	const unit = 10 ** Math.floor(Math.log10(value));
	return unit * [1, 2, 4, 6, 8, 10].find(factor => factor * unit >= value * 0.999999);
}

// Stacks the wait time a second. `layers` is a list of {colour, holds}; a share goes to the first
// that holds it. Where reports share a pixel, the worst of them is drawn.
function drawLayers(run, canvas, height, layers) {
	const plot = openPlot(run, canvas, height), drawn = share => layers.some(({ holds }) => holds(share));
	const rates = new Map(runs.flatMap(one => inView(one, one.causes.columns))
		.map(column => [column, waitRate(column, drawn)]));
	const top = roundUp(largest([1e3, ...rates.values()])), room = height - 2 * PAD;
	const colours = layers.map(({ colour }) => themeValue(colour));
	for (const part of [0, 0.5, 1])
		drawRule(plot, height - PAD - part * room, part ? formatTime(part * top) : "0");
	drawGaps(plot, run.causes.columns);
	for (const strip of strips(plot, run.causes.columns)) {
		const worst = strip.columns.reduce((a, b) => rates.get(b) > rates.get(a) ? b : a);
		const parts = colours.map(colour => [0, colour]);
		for (const share of ofChosen(worst.shares).filter(drawn))
			parts[layers.findIndex(({ holds }) => holds(share))][0] += share.ns / secondsOf(worst) / top * room;
		drawStack(plot, strip, height - PAD, parts);
	}
}

const allShares = () => ofChosen(runs.flatMap(run => run.causes.columns.flatMap(column => column.shares)));

function causeLayers() {
	return byCause(allShares()).slice(0, 10).map(({ cause }) =>
		({ name: cause, colour: causeColour(cause), holds: share => share.cause === cause }));
}

// A culprit keeps its colour in both runs, and through a zoom.
function culpritLayers() {
	const culprits = byCulprit(allShares()).map(sum => sum.culprit);
	const named = culprits.filter(name => name !== OTHERS).slice(0, NAMED_CULPRITS);
	return [...named.map((name, rank) => ({ name, colour: `rank-${rank}`, holds: share => share.culprit === name })),
		...(culprits.length > named.length ? [{ name: "others", colour: "other", holds: share => share.culprit }] : [])];
}

// A stall is a line from its start to a dot at its end. The dot is hollow if it had not ended.
function drawStalls(run, canvas) {
	const plot = openPlot(run, canvas, 120, stallScale), pen = plot.pen, paper = themeValue("paper");
	const colours = new Map(byCause(run.causes.stalls).map(({ cause }) => [cause, themeValue(causeColour(cause))]));
	drawLatencyAxis(plot);
	if (run.causes.is_history)
		drawGaps(plot, run.causes.columns);
	pen.lineWidth = 1.5;
	for (const stall of stallsInView(run).toReversed()) {
		const [from, to] = [stall.start_s, stall.end_s].map(plot.x), y = plot.y(stall.ns);
		pen.fillStyle = pen.strokeStyle = colours.get(stall.cause);
		pen.fillRect(from, y - 1, to - from, 2);
		if (stall.end_s > run.view[1])
			continue;
		if (stall.open)
			pen.fillStyle = paper;
		pen.beginPath();
		pen.arc(to, y, 2.5, 0, 2 * Math.PI);
		pen.fill();
		pen.stroke();
	}
}

const TICK_SECONDS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300,
	600, 900, 1800, 3600, 7200, 21600, 43200];

const DAY_S = 86400, LABEL_GAP = 24;
const tickLabel = (date, step) => step >= DAY_S ? date.slice(5, 10) : date.slice(11, step < 1 ? 23 : step < 60 ? 19 : 16);

// In a run of several days, a second line has the day, under the first label of each.
function drawTimeAxis(run, canvas) {
	const { pen, x, right } = openPlot(run, canvas, hasDays(run) ? 36 : 22), [from, to] = run.view;
	const secondsFor = step => (pen.measureText(tickLabel(dateAt(run, 0), step)).width * 1.5 + LABEL_GAP) *
		(to - from) / Math.max(1, right - LEFT);
	const step = TICK_SECONDS.find(s => s >= secondsFor(s)) || Math.ceil(secondsFor(DAY_S) / DAY_S) * DAY_S;
	const origin = run.start_ms / 1000;
	let day;
	pen.fillStyle = themeValue("faint");
	pen.fillText("UTC", 0, 13);
	const afterUnit = pen.measureText("UTC ").width + 4;
	pen.textAlign = "center";
	for (let tick = 0; tick < 100; tick++) {
		const at = (Math.ceil((origin + from) / step) + tick) * step - origin;
		if (at > to)
			break;
		const date = dateAt(run, at), label = tickLabel(date, step), half = pen.measureText(label).width / 2;
		const middle = Math.max(afterUnit + half, Math.min(x(at), right + RIGHT - half));
		pen.fillRect(Math.round(x(at)), 0, 1, 5);
		pen.fillText(label, middle, 13);
		if (hasDays(run) && step < DAY_S && day !== date.slice(5, 10))
			pen.fillText(day = date.slice(5, 10), middle, 27);
	}
}
