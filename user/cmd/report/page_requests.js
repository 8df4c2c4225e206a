// Services: a table of their requests, and one service's p99 with its parts over time.
"use strict";

const NAMED_PARTS = 5;

for (const { causes } of runs) {
	for (const sample of causes.requests) {
		placeInTime(sample);
		sample.service = causes.names[sample.service];
		sample.parts = Object.entries(sample.parts).map(([part, ns]) => ({ part, ns }));
	}
	causes.requests.sort((a, b) => a.start_s - b.start_s);
}

const slowestOf = samples => samples.reduce((a, b) => b.p99_ns > a.p99_ns ? b : a);

// A history has every minute, and some periods within those. Other runs have only periods.
function sumService(samples) {
	const minutes = samples.filter(sample => sample.is_minute), all = minutes.length ? minutes : samples;
	const usual = all.toSorted((a, b) => a.p99_ns - b.p99_ns)[Math.floor((all.length - 1) / 2)];
	return { name: samples[0].service, usual, worst: slowestOf(samples),
		rate: total(all.map(sample => sample.count)) / totalSeconds(all) };
}

// The one whose worst lies furthest above its usual comes first.
function servicesOf(samples) {
	const byName = new Map();
	for (const sample of samples)
		(byName.get(sample.service) ?? byName.set(sample.service, []).get(sample.service)).push(sample);
	const growth = ({ worst, usual }) => worst.p99_ns - usual.p99_ns;
	return [...byName.values()].map(sumService)
		.sort((a, b) => growth(b) - growth(a) || b.worst.p99_ns - a.worst.p99_ns);
}

let shownService = servicesOf(runs.flatMap(run => run.causes.requests))[0]?.name;
const shownSamples = run => run.causes.requests.filter(sample => sample.service === shownService);

function showService(name) {
	shownService = name;
	drawTimelines();
	runs[0].section.focus();
}

function showServices(run) {
	if (!run.causes.requests.length)
		return;
	const leader = ({ parts }) => parts.length ?
		`${partWords(parts[0].part)} ${formatShare(parts[0].ns / total(parts.map(({ ns }) => ns)))}` : "\u2013";
	byId("services").append(listing(run, "services", comparing ? `Services, ${RUN_TITLES[runs.indexOf(run)].toLowerCase()}` : "Services",
		"Over the whole run. Usual is the median of the reports. Choose one to see it over time.", [
			["service", "text", ({ name }) => linkButton(name, () => showService(name))],
			["requests seen a second", "", ({ rate }) => formatRate(rate)],
			["usual p50", "", ({ usual }) => formatTime(usual.p50_ns)],
			["usual p99", "", ({ usual }) => formatTime(usual.p99_ns)],
			["worst p99", "", ({ worst }) => formatTime(worst.p99_ns)],
			["its leading part", "words", ({ worst }) => leader(worst)],
			["at", "", ({ name, worst }) => linkButton(describeStretch(run, [worst]), () => {
				shownService = name;
				goTo(run, worst);
			})],
		], servicesOf(run.causes.requests)));
}

// A bar is the p99, split as the time of the slowest requests is. Returns the legend.
function drawRequests(run, canvas) {
	const height = 160, plot = openPlot(run, canvas, height), room = height - 2 * PAD;
	const all = runs.flatMap(shownSamples), samples = shownSamples(run);
	const parts = sumBy(all.flatMap(sample => sample.parts), ({ part }) => part).map(({ part }) => part);
	const colourOf = part => parts.indexOf(part) < NAMED_PARTS ? `rank-${parts.indexOf(part)}` : "other";
	const top = roundUp(largest([1e3, ...runs.flatMap(one => inView(one, shownSamples(one))).map(one => one.p99_ns)]));
	const hasBoth = new Set(samples.map(sample => sample.is_minute)).size > 1;
	for (const part of [0, 0.5, 1])
		drawRule(plot, height - PAD - part * room, part ? formatTime(part * top) : "0");
	for (const isMinute of [true, false]) {
		plot.pen.globalAlpha = isMinute && hasBoth ? 0.4 : 1;
		for (const strip of strips(plot, samples.filter(sample => sample.is_minute === isMinute))) {
			const worst = slowestOf(strip.columns), bar = Math.max(1, worst.p99_ns / top * room);
			const sum = total(worst.parts.map(({ ns }) => ns));
			drawStack(plot, strip, height - PAD, sum ?
				worst.parts.map(({ part, ns }) => [bar * ns / sum, themeValue(colourOf(part))]) :
				[[bar, themeValue("other")]]);
		}
	}
	// A bar that stands for several reports may span a gap, so the gaps go over the bars.
	const recorded = [...run.causes.columns, ...samples.filter(one => !isPatchy(one))].sort((a, b) => a.start_s - b.start_s);
	plot.pen.globalAlpha = 1;
	drawGaps(plot, recorded);
	return [nameNode(shownService), ...gapKey(run, recorded), ...parts.slice(0, NAMED_PARTS).map(part => legendKey(partWords(part), colourOf(part))),
		...(parts.length > NAMED_PARTS ? [legendKey("others", "other")] : []),
		...(hasBoth ? [element("span", "faint", "pale bars are whole minutes")] : [])];
}

function describeRequests(run, at) {
	const samples = shownSamples(run), sample = columnAt(samples.filter(one => !one.is_minute), at) || columnAt(samples, at);
	return sample && [`${shownService}, ${columnTitle(run, sample)}`,
		`${counted(sample.count, "request")}, p50 ${formatTime(sample.p50_ns)}, p99 ${formatTime(sample.p99_ns)}`,
		...sample.parts.map(({ part, ns }) => `${formatTime(ns)}\t${partWords(part)}`)].join("\n");
}
