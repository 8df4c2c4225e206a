// A run's pictures, one above the other with their legends, and the zoom that they share.
"use strict";

const SHORTEST_VIEW_S = 0.005;

const legendKey = (name, colour) => element("span", "faint", swatch(colour), name);
const layerKeys = layers => layers.map(({ name, colour }) => legendKey(name, colour));
const gapKey = (run, columns) => gapsIn(run, columns).length ?
	[element("span", "faint", swatch("", "gap"), "not recorded")] : [];

// Each plot has a title, and a function that draws it and returns its legend.
function intervalPlots(run) {
	const states = (group, index) => [`States of ${group.name}`, canvas => {
		drawStates(run, canvas, index);
		return stateShares(run.columns, index).filter(({ share }) => share)
			.map(({ state }) => legendKey(stateLabel(state), `state-${state}`));
	}];
	return [
		["Heat map", canvas => {
			drawHeat(run, canvas);
			const frames = run.longWaits.length ? [legendKey(`where a wait of ${formatTime(LONG_WAIT_NS)} or more lay`, "accent")] : [];
			return [...gapKey(run, run.columns), ...frames, element("span", "faint", formatRate(heatScale.fewest),
				swatch("", "ramp"), `${formatRate(heatScale.most)} waits/s`)];
		}],
		["Percentiles", canvas => {
			drawPercentiles(run, canvas);
			return PERCENTILES.map(name => legendKey(name, name));
		}],
		...run.groups.map(states),
	];
}

function causePlots(run) {
	const layered = (height, layersOf) => canvas => {
		const layers = layersOf();
		drawLayers(run, canvas, height, layers);
		return [...layerKeys(layers), ...gapKey(run, run.causes.columns)];
	};
	const plots = [];
	if (run.causes.requests.length)
		plots.push(["p99, by part", canvas => drawRequests(run, canvas)]);
	if (run.causes.reports)
		plots.push(["Wait time a second, by cause", layered(160, causeLayers)]);
	if (run.causes.columns.some(column => column.shares.some(share => share.culprit)))
		plots.push(["Contention, by who held the CPU", layered(130, culpritLayers)]);
	if (run.causes.stalls.length)
		plots.push(["Stalls, by length", canvas => {
			drawStalls(run, canvas);
			return layerKeys(byCause(stallsInView(run)).slice(0, 10)
				.map(({ cause }) => ({ name: cause || "unknown", colour: causeColour(cause) })));
		}]);
	return plots;
}

function drawTimelines() {
	for (const run of runs) {
		for (const { canvas, caption, draw } of run.plots)
			caption.replaceChildren(caption.firstChild, ...draw(canvas));
		drawTimeAxis(run, run.axis);
	}
	byId("unzoom").disabled = !runs.some(isZoomed);
}

// Keeps the length of the stretch, and moves it into the run.
function zoom(run, from, to) {
	const length = Math.max(to - from, SHORTEST_VIEW_S), [first, last] = run.whole;
	from = Math.max(first, Math.min((from + to - length) / 2, last - length));
	run.view = length >= (last - first) * 0.999 ? run.whole : [from, from + length];
	refresh();
}

function showTimeline(run) {
	const section = run.section = element("section");
	const picture = title => Object.assign(element("canvas"), { role: "img", ariaLabel: title });
	if (comparing)
		section.append(element("h3", "", runTitle(run)));
	run.plots = [...(run.intervals ? intervalPlots(run) : []), ...causePlots(run)].map(([title, draw]) =>
		({ caption: element("div", "caption", element("b", "", title)), canvas: picture(title), draw }));
	run.axis = picture("Time axis");
	run.cursor = Object.assign(element("div", "cursor"), { hidden: true });
	section.append(...run.plots.flatMap(plot => [plot.caption, plot.canvas]), run.axis, run.cursor);
	Object.assign(section, { tabIndex: 0, role: "application", ariaLabel: `${runTitle(run)} over time` });
	followPointer(run);
	followKeys(run);
	byId("timelines").append(section);
}

function showTimelines() {
	runs.forEach(showTimeline);
	window.addEventListener("resize", () => {
		runs.forEach(hideMoment);
		drawTimelines();
	});
	window.matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimelines);
	byId("unzoom").onclick = () => {
		runs.forEach(run => run.view = run.whole);
		runs[0].section.focus({ preventScroll: true });
		refresh();
	};
}
