// Picks a moment or a stretch of a run's pictures, by pointer or by keyboard, and describes it.
"use strict";

const KEY_STOPS = 100; // an arrow key crosses the view in at most this many steps
const NEAR_PIXELS = 5;

const plotWidth = run => run.section.clientWidth - LEFT - RIGHT;
const viewLength = run => run.view[1] - run.view[0];
const secondsAt = (run, x) => run.view[0] + x / plotWidth(run) * viewLength(run);
const pixelAt = (run, at) => Math.min(1, Math.max(0, (at - run.view[0]) / viewLength(run))) * plotWidth(run);
const columnAt = (columns, at) => columns.find(column => column.start_s <= at && at <= column.end_s);
const columnTitle = (run, column) =>
	`${clockAt(run, column.start_s, secondsOf(column) < 0.9)} UTC, ${formatDuration(secondsOf(column))}` +
	(isPatchy(column) ? ` out of ${formatDuration(column.end_s - column.start_s)}` : "");

function describeWaits(run, column) {
	const lines = [columnTitle(run, column),
		counted(column.count, "wait") + (column.dropped ? `, ${formatCount(column.dropped)} dropped` : "")];
	if (column.count)
		lines.push(...PERCENTILES.map(name => `${name}\t${formatTime(column[name + "_ns"])}`));
	if (column.worst)
		lines.push(`waited most: ${column.worst.join(" ")}`);
	column.groups.forEach((states, group) => {
		const shares = stateShares([column], group).filter(({ share }) => share);
		if (shares.length)
			lines.push(`${run.groups[group].name}: ` +
				shares.map(({ state, share }) => `${stateLabel(state)} ${formatShare(share)}`).join(", "));
		if (reasonText(states))
			lines.push(`last change: ${reasonText(states)}`);
	});
	return lines.join("\n");
}

function describeCauses(run, column) {
	const shares = ofChosen(column.shares);
	const pairs = sumBy(shares, share => `${share.waiter}\n${share.culprit || share.cause}`).slice(0, 4);
	return [columnTitle(run, column),
		byCause(shares).slice(0, 4).map(({ cause, ns }) => `${cause} ${formatTime(ns)}`).join(", ") ||
			(run.causes.is_history ? "no waiting with a finding" : "no waiting"),
		...pairs.map(({ waiter, cause, culprit, ns }) =>
			`${formatTime(ns)}\t${waiter}${culprit ? ` behind ${culprit}` : `: ${cause}`}`)].join("\n");
}

function describeStall(run, stall) {
	return [`Stall of ${stallLength(stall)}, until ${clockAt(run, stall.end_s, true)} UTC`,
		[stall.waiter, stallThread(stall), stall.cause].filter(Boolean).join(", "),
		stall.culprits.length ? `behind ${stallCulprits(stall)}` : ""].filter(Boolean).join("\n");
}

// A wait that ended in a later report is in none of this one's figures.
function describeLongWait(run, column) {
	const later = run.longWaits.filter(wait => wait.column !== column && overlap(wait, column));
	const { ns, end_s } = later.sort((a, b) => b.ns - a.ns)[0] ?? {};
	return ns && `A wait of up to ${formatTime(ns)} may have been under way. It ended by ${clockAt(run, end_s, true)}.`;
}

// Without `stall`, the longest one near that moment is described.
function describeMoment(run, at, stall) {
	const near = NEAR_PIXELS * viewLength(run) / plotWidth(run);
	const waits = columnAt(run.columns, at), causes = columnAt(run.causes.columns, at);
	stall ??= stallsInView(run).find(one => one.start_s - near <= at && at <= one.end_s + near);
	return [describeRequests(run, at), waits && describeWaits(run, waits), waits && describeLongWait(run, waits),
		causes && describeCauses(run, causes), stall && describeStall(run, stall)].filter(Boolean).join("\n\n") ||
		`${clockAt(run, at, viewLength(run) < 10)} UTC: nothing recorded`;
}

// Beside the cursor, on whichever side has room, and never outside the window.
function showTip(run, y, text) {
	const tip = byId("tip"), { clientWidth, clientHeight } = document.documentElement;
	const { left, right } = run.cursor.getBoundingClientRect();
	if (tip.parentNode !== run.section)
		run.section.append(tip);
	tip.hidden = false;
	tip.textContent = text;
	const place = (from, to, size, room) =>
		Math.max(4, Math.min(to + 16 + size < room ? to + 16 : from - 16 - size, room - size - 4));
	tip.style.setProperty("--x", `${place(left, right, tip.offsetWidth, clientWidth)}px`);
	tip.style.setProperty("--y", `${place(y, y, tip.offsetHeight, clientHeight)}px`);
}

function showCursor(run, from, to) {
	const [left, right] = [from, to].map(at => pixelAt(run, at)).sort((a, b) => a - b);
	const top = run.plots[0].canvas.offsetTop;
	run.cursor.hidden = false;
	Object.assign(run.cursor.style, { top: `${top}px`, height: `${run.axis.offsetTop - top}px`,
		left: `${LEFT + left}px`, width: `${right - left + 1}px` });
}

function hideMoment(run) {
	run.cursor.hidden = byId("tip").hidden = true;
}

function followPointer(run) {
	const section = run.section;
	const offset = event => Math.min(plotWidth(run),
		Math.max(0, event.clientX - section.getBoundingClientRect().left - LEFT));
	const point = event => {
		const at = secondsAt(run, offset(event));
		showCursor(run, run.dragStart ?? at, at);
		showTip(run, event.clientY, describeMoment(run, at));
	};

	// The capture lets a drag leave the pictures and end anywhere.
	section.onpointerdown = event => {
		if (event.button === 0) {
			run.dragStart = secondsAt(run, offset(event));
			run.picked = run.pickStart = null;
			section.setPointerCapture(event.pointerId);
			point(event);
		}
	};
	section.onpointermove = point;
	section.onpointerup = event => {
		const start = run.dragStart ?? null, end = secondsAt(run, offset(event));
		run.dragStart = null;
		if (start !== null && Math.abs(offset(event) - pixelAt(run, start)) > NEAR_PIXELS) {
			hideMoment(run);
			zoom(run, Math.min(start, end), Math.max(start, end));
		}
	};
	section.onpointercancel = () => {
		run.dragStart = null;
		hideMoment(run);
	};
	// A finger leaves as it lifts, and what it tapped is still wanted.
	section.onpointerleave = event => {
		if (event.pointerType !== "touch")
			hideMoment(run);
	};
}

// What the arrow keys step through: reports and stalls. Each has its moment within [from, to].
function stopsWithin(run, [from, to]) {
	const stop = (thing, weight, stall) => ({ ...thing, weight, stall,
		at: stall ? Math.min(thing.end_s, to) : (Math.max(thing.start_s, from) + Math.min(thing.end_s, to)) / 2 });
	return [...reportsOf(run).map(column => stop(column, run.intervals ? column.max_ns : waitRate(column))),
		...stallsOf(run, chosenWaiter).map(stall => stop(stall, stall.ns, stall))];
}

// Where many are close, the worst stands for them, so that a spike can always be reached.
function keyStops(run) {
	const from = run.view[0], worst = new Map();
	for (const one of inView(run, stopsWithin(run, run.view))) {
		const slot = `${Math.floor((one.at - from) / viewLength(run) * KEY_STOPS)} ${!one.stall}`;
		if (!worst.has(slot) || one.weight > worst.get(slot).weight)
			worst.set(slot, one);
	}
	return [...worst.values()].sort((a, b) => a.at - b.at);
}

function pickedStretch({ picked, pickStart }) {
	return [Math.min(picked.start_s, pickStart.start_s), Math.max(picked.end_s, pickStart.end_s)];
}

function showPicked(run) {
	const { picked, pickStart, section } = run;
	const own = picked.stall || picked.title ? [picked.start_s, picked.end_s] : [picked.at, picked.at];
	showCursor(run, ...(pickStart ? pickedStretch(run) : own));
	const endShows = () => section.getBoundingClientRect().bottom <= window.innerHeight + 1;
	const wantsEnd = byId("tip").hidden || endShows();
	section.scrollIntoView({ block: "nearest" });
	showTip(run, Math.max(0, section.getBoundingClientRect().top) + 20,
		[picked.title, describeMoment(run, picked.at, picked.stall)].filter(Boolean).join("\n\n"));
	// A narrow window's tip covers nothing while the section's end shows. The reader may scroll away.
	if (wantsEnd && !endShows())
		section.scrollIntoView({ block: "end" });
}

// Moves the view to the nearest stop beyond its edge, however far that is, and returns the stop.
function moveOn(run, direction) {
	const [from, to] = run.view, half = viewLength(run) / 2;
	const next = stopsWithin(run, run.whole).filter(stop => direction > 0 ? stop.start_s >= to : stop.end_s <= from)
		.sort((a, b) => direction * (a.at - b.at))[0];
	if (next)
		zoom(run, next.at - half, next.at + half);
	return next;
}

// `choose` takes the stops and the current time, if any. A step leaves the stop that is picked,
// though a zoom has moved its moment.
function pick(run, extending, choose, direction = 0) {
	const isPicked = stop => stop.start_s === run.picked?.start_s && stop.end_s === run.picked.end_s;
	const next = choose(keyStops(run).filter(stop => !direction || !isPicked(stop)), run.picked?.at) ||
		(direction && isZoomed(run) ? moveOn(run, direction) : null);
	run.pickStart = extending ? run.pickStart || run.picked || next : null;
	run.picked = next || run.picked;
}

function scaleView(run, factor) {
	const middle = run.picked?.at ?? (run.view[0] + run.view[1]) / 2, half = viewLength(run) * factor / 2;
	zoom(run, middle - half, middle + half);
}

function zoomIn(run) {
	if (run.pickStart)
		zoom(run, ...pickedStretch(run));
	else
		scaleView(run, 0.5);
	run.pickStart = null;
}

// It undoes one thing: a stretch that is being picked, or else the zoom.
function goBack(run) {
	if (!run.pickStart && (run.dragStart ?? null) === null)
		zoom(run, ...run.whole);
	run.pickStart = run.dragStart = null;
}

const KEY_ACTIONS = new Map([
	["ArrowRight", (run, shift) => pick(run, shift, (stops, at) => stops.find(s => !(s.at <= at)), 1)],
	["ArrowLeft", (run, shift) => pick(run, shift, (stops, at) => stops.findLast(s => !(s.at >= at)), -1)],
	["Home", (run, shift) => pick(run, shift, stops => stops[0])],
	["End", (run, shift) => pick(run, shift, stops => stops.at(-1))],
	["Enter", zoomIn],
	["+", zoomIn],
	["=", zoomIn],
	["-", run => scaleView(run, 2)],
	["Escape", goBack],
]);

function followKeys(run) {
	run.section.onkeydown = event => {
		if (!KEY_ACTIONS.has(event.key) || event.ctrlKey || event.altKey || event.metaKey)
			return;
		event.preventDefault();
		KEY_ACTIONS.get(event.key)(run, event.shiftKey);
		if (run.picked)
			showPicked(run);
		else
			hideMoment(run);
	};
	run.section.onblur = () => hideMoment(run);
	// The tip is fixed to the window, and must not stay behind when the pictures scroll away.
	window.addEventListener("scroll", () => {
		const { top, bottom } = run.section.getBoundingClientRect();
		if (!run.cursor.hidden && (bottom < 0 || top > window.innerHeight))
			hideMoment(run);
	});
}

// From a finding or a stall in a list to its place in the pictures. `title` leads the tip.
function goTo(run, thing, title) {
	const margin = 2 * (thing.end_s - thing.start_s), stall = thing.culprits ? thing : undefined;
	run.pickStart = null;
	run.picked = { ...thing, stall, title, at: stall ? thing.end_s : (thing.start_s + thing.end_s) / 2 };
	zoom(run, thing.start_s - margin, thing.end_s + margin);
	run.section.focus();
	showPicked(run);
}
