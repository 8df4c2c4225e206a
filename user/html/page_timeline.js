// The pictures that share a time axis: heat map, percentiles, and each governed group's states.
"use strict";

const LEFT = 58, RIGHT = 12, PAD = 7;
const PERCENTILES = ["p50", "p90", "p99", "max"];
const timelines = [];

// One latency axis and one colour scale serve both runs, so that their pictures compare.
const allColumns = runs.flatMap(run => run.columns);
const secondsOf = column => Math.max(column.measured_s, 1e-9);
const scale = findScale();

function findScale() {
	let low = Infinity, high = 0, fewest = Infinity, most = 0;
	// A run's last report may be very short, which would make its rates extreme.
	const usual = allColumns.map(secondsOf).sort((a, b) => a - b)[allColumns.length >> 1];
	for (const column of allColumns) {
		for (let i = 0; i < column.heat.length; i += 2) {
			const [from, to] = report.bands[column.heat[i]];
			const rate = column.heat[i + 1] / Math.max(secondsOf(column), usual);
			low = Math.min(low, from);
			high = Math.max(high, to);
			fewest = Math.min(fewest, rate);
			most = Math.max(most, rate);
		}
	}
	if (!high)
		return { low: 1e3, high: 1e6, fewest: 1, most: 10 };
	low = Math.max(100, 10 ** Math.floor(Math.log10(low)));
	return { low, high: Math.max(high, low * 100), fewest, most: Math.max(most, fewest * 2) };
}

const logPosition = (value, low, high) =>
	Math.min(1, Math.max(0, Math.log(value / low) / Math.log(high / low)));

function heatColours() {
	const stops = themeValue("heat").split(" ").map(colour => [1, 3, 5].map(
		at => parseInt(colour.slice(at, at + 2), 16)));
	return Array.from({ length: 64 }, (_, step) => {
		const at = step / 64 * (stops.length - 1), from = Math.floor(at);
		return `rgb(${stops[from].map((part, i) =>
			Math.round(part + (stops[from + 1][i] - part) * (at - from)))})`;
	});
}

// A cleared canvas with its axes' arithmetic.
function openPlot(timeline, canvas, height) {
	const width = canvas.clientWidth, ratio = window.devicePixelRatio || 1;
	canvas.style.height = `${height}px`;
	canvas.width = width * ratio;
	canvas.height = height * ratio;
	const pen = canvas.getContext("2d");
	pen.scale(ratio, ratio);
	pen.font = "11px system-ui, sans-serif";
	pen.textBaseline = "middle";
	const [from, to] = timeline.view, right = width - RIGHT;
	return {
		pen, height, right,
		x: s => LEFT + Math.min(1, Math.max(0, (s - from) / (to - from))) * (right - LEFT),
		y: ns => height - PAD - logPosition(ns, scale.low, scale.high) * (height - 2 * PAD),
	};
}

function drawLatencyAxis({ pen, right, y }) {
	pen.textAlign = "right";
	for (let ns = scale.low; ns <= scale.high; ns *= 10) {
		pen.fillStyle = themeValue("rule");
		pen.fillRect(LEFT - 3, Math.round(y(ns)), right - LEFT + 3, 1);
		pen.fillStyle = themeValue("faint");
		pen.fillText(formatTime(ns), LEFT - 7, y(ns));
	}
}

// The columns in view, gathered so that each strip is at least a pixel wide and none is hidden.
function strips(timeline, plot) {
	const [from, to] = timeline.view, all = [];
	for (const column of timeline.run.columns) {
		if (column.end_s <= from || column.start_s >= to)
			continue;
		const left = Math.min(Math.round(plot.x(column.start_s)), plot.right - 1);
		if (all.at(-1)?.left !== left)
			all.push({ left, columns: [] });
		all.at(-1).columns.push(column);
		all.at(-1).width = Math.max(1, Math.round(plot.x(column.end_s)) - left);
	}
	return all;
}

const totalSeconds = columns => columns.reduce((sum, column) => sum + secondsOf(column), 0);

function drawHeat(timeline, canvas) {
	const plot = openPlot(timeline, canvas, 260), colours = heatColours();
	drawLatencyAxis(plot);
	for (const strip of strips(timeline, plot)) {
		const counts = new Map(), seconds = totalSeconds(strip.columns);
		for (const { heat } of strip.columns)
			for (let i = 0; i < heat.length; i += 2)
				counts.set(heat[i], (counts.get(heat[i]) || 0) + heat[i + 1]);
		for (const [band, count] of counts) {
			const [bottom, top] = report.bands[band].map(ns => Math.round(plot.y(ns)));
			const level = logPosition(count / seconds, scale.fewest, scale.most);
			plot.pen.fillStyle = colours[Math.round(level * (colours.length - 1))];
			plot.pen.fillRect(strip.left, top, strip.width, Math.max(1, bottom - top));
		}
	}
}

// Where reports share a pixel, the line shows the worst of them: a spike must not vanish.
function drawPercentiles(timeline, canvas) {
	const plot = openPlot(timeline, canvas, 190), pen = plot.pen, all = strips(timeline, plot);
	drawLatencyAxis(plot);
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

const stateColour = state => themeValue("state-" + report.states[state]);

// A state changes far more often than a report is made, so each strip stacks the states' shares.
function drawStates(timeline, canvas, group) {
	const plot = openPlot(timeline, canvas, 44), colours = report.states.map((_, i) => stateColour(i));
	for (const strip of strips(timeline, plot)) {
		const seconds = totalSeconds(strip.columns);
		let bottom = plot.height - 2;
		colours.map((colour, state) => [colour, state]).reverse().forEach(([colour, state]) => {
			const spent = strip.columns.reduce((sum, column) =>
				sum + (column.groups[group]?.[state] || 0) * secondsOf(column), 0);
			const height = spent / seconds * (plot.height - 4);
			plot.pen.fillStyle = colour;
			plot.pen.fillRect(strip.left, bottom -= height, strip.width, height);
		});
	}
	plot.pen.fillStyle = themeValue("faint");
	plot.pen.textAlign = "right";
	plot.pen.fillText("100%", LEFT - 7, 7);
	plot.pen.fillText("0%", LEFT - 7, plot.height - 6);
}

function clockAt(run, seconds, precise) {
	const text = new Date(Math.round(run.start_ms + seconds * 1000)).toISOString();
	return text.slice(11, precise ? 23 : 19);
}

const TICK_SECONDS = [0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300,
	600, 900, 1800, 3600, 7200, 21600, 43200];

function drawTimeAxis(timeline, canvas) {
	const { pen, x, right } = openPlot(timeline, canvas, 22), [from, to] = timeline.view;
	const least = (to - from) / Math.max(1, (right - LEFT) / 95);
	const step = TICK_SECONDS.find(s => s >= least) || Math.ceil(least / 86400) * 86400;
	const origin = timeline.run.start_ms / 1000;
	pen.fillStyle = themeValue("faint");
	pen.fillText("UTC", 4, 13);
	pen.textAlign = "center";
	for (let tick = 0; tick < 100; tick++) {
		const at = (Math.ceil((origin + from) / step) + tick) * step - origin;
		if (at > to)
			break;
		const label = step >= 21600 ?
			new Date(Math.round((origin + at) * 1000)).toISOString().slice(5, 16).replace("T", " ") :
			clockAt(timeline.run, at, step < 1);
		pen.fillRect(Math.round(x(at)), 0, 1, 5);
		pen.fillText(label, Math.min(x(at), right + RIGHT - pen.measureText(label).width / 2), 13);
	}
}

function drawTimelines() {
	for (const timeline of timelines)
		for (const [canvas, draw] of timeline.plots)
			draw(timeline, canvas);
	byId("unzoom").hidden = timelines.every(timeline => timeline.view === timeline.whole);
}

function describeColumn(run, column) {
	const lines = [
		`${clockAt(run, column.start_s, secondsOf(column) < 0.9)} UTC, ${formatDuration(secondsOf(column))}`,
		`${formatCount(column.count)} waits` + (column.dropped ? `, ${formatCount(column.dropped)} dropped` : ""),
	];
	if (column.count)
		lines.push(...PERCENTILES.map(name => `${name}\t${formatTime(column[name + "_ns"])}`));
	if (column.worst)
		lines.push(`waited most: ${column.worst.join(" ")}`);
	column.groups.forEach((shares, group) => lines.push(`${run.groups[group]}: ` +
		shares.map((share, state) => share ? `${report.states[state]} ${formatShare(share)}` : "")
			.filter(Boolean).join(", ")));
	return lines.join("\n");
}

function showTip(event, text) {
	const tip = byId("tip");
	tip.hidden = !text;
	tip.textContent = text;
	const fits = event.clientX + 16 + tip.offsetWidth < window.innerWidth;
	tip.style.left = `${Math.max(0, event.clientX + (fits ? 16 : -16 - tip.offsetWidth))}px`;
	tip.style.top = `${Math.min(event.clientY + 16, window.innerHeight - tip.offsetHeight)}px`;
}

function followPointer(timeline, section) {
	const cursor = section.appendChild(element("div", "cursor"));
	const width = () => section.clientWidth - LEFT - RIGHT;
	const offset = event =>
		Math.min(width(), Math.max(0, event.clientX - section.getBoundingClientRect().left - LEFT));
	const secondsAt = x => timeline.view[0] + x / width() * (timeline.view[1] - timeline.view[0]);
	let anchor = null;

	section.onpointerdown = event => {
		anchor = offset(event);
		event.preventDefault();
	};
	section.onpointermove = event => {
		const x = offset(event), at = secondsAt(x);
		const column = timeline.run.columns.find(c => c.start_s <= at && at <= c.end_s);
		cursor.hidden = false;
		cursor.style.top = `${timeline.plots[0][0].offsetTop}px`;
		cursor.style.left = `${LEFT + Math.min(x, anchor ?? x)}px`;
		cursor.style.width = `${Math.abs(x - (anchor ?? x)) + 1}px`;
		showTip(event, column ? describeColumn(timeline.run, column) : "");
	};
	section.onpointerup = section.onpointerleave = event => {
		const x = offset(event), [from, to] = [x, anchor ?? x].map(secondsAt).sort((a, b) => a - b);
		if (Math.abs(x - (anchor ?? x)) > 5 && to - from >= 0.005) {
			timeline.view = [from, to];
			drawTimelines();
		}
		anchor = null;
		cursor.hidden = true;
		showTip(event, "");
	};
}

function swatch(background, className) {
	const node = element("i", className);
	node.style.background = background;
	return node;
}

function showTimeline(run, index) {
	const section = element("section"), whole = [0, Math.max(run.columns.at(-1).end_s, 1e-3)];
	const timeline = { run, whole, view: whole, plots: [] };
	const key = (name, colour) => element("span", "faint", swatch(`var(--${colour})`), name);
	const addPlot = (draw, title, ...legend) => {
		const canvas = element("canvas");
		canvas.setAttribute("role", "img");
		canvas.setAttribute("aria-label", title || "Time axis");
		if (title)
			section.append(element("div", "caption", element("b", "", title), ...legend));
		section.append(canvas);
		timeline.plots.push([canvas, draw]);
	};

	if (comparing)
		section.append(element("h3", "", `${RUN_TITLES[index]}: ${run.name}`));
	addPlot(drawHeat, "Heat map", element("span", "faint", formatRate(scale.fewest),
		swatch(`linear-gradient(to right, ${themeValue("heat").replaceAll(" ", ",")})`, "ramp"),
		`${formatRate(scale.most)} waits/s`));
	addPlot(drawPercentiles, "Percentiles", ...PERCENTILES.map(name => key(name, name)));
	run.groups.forEach((name, group) => addPlot(
		(_, canvas) => drawStates(timeline, canvas, group), `States of ${name}`,
		...report.states.filter((_, state) => run.columns.some(c => c.groups[group]?.[state]))
			.map(state => key(state, "state-" + state))));
	addPlot(drawTimeAxis);
	followPointer(timeline, section);
	byId("timelines").append(section);
	timelines.push(timeline);
}

function showTimelines() {
	runs.forEach(showTimeline);
	drawTimelines();
	window.addEventListener("resize", drawTimelines);
	window.matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimelines);
	byId("unzoom").onclick = () => {
		timelines.forEach(timeline => timeline.view = timeline.whole);
		drawTimelines();
	};
}
