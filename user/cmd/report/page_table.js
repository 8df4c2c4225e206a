// The sortable table. An entry is one set of key values, with its row in each run that has one.
"use strict";

const ROWS_AT_ONCE = 50;
const entries = pairRows();
const [firstBucket, lastBucket] = bucketRange(runs.map(run => run.total));

function pairRows() {
	const byKey = new Map();
	runs.forEach((run, index) => run.rows.forEach(row => {
		const key = JSON.stringify(row.key);
		if (!byKey.has(key))
			byKey.set(key, { key: row.key, rows: runs.map(() => null) });
		byKey.get(key).rows[index] = row;
	}));
	return [...byKey.values()];
}

// In a row, log2[N] counts the waits of at most 2^N ns that log2[N-1] does not.
function bucketRange(rows) {
	const used = rows.flatMap(row => row ? row.log2.flatMap((count, n) => count ? [n] : []) : []);
	return used.length ? [Math.min(...used), Math.max(...used)] : [10, 20];
}

const runClass = index => comparing && index === 0 ? "before" : "main";

function drawing(tag, attributes) {
	const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
	for (const [name, value] of Object.entries(attributes))
		node.setAttribute(name, value);
	return node;
}

// Each series fills the height. A value too small to see keeps one pixel.
function barPicture(series, width, className) {
	const height = comparing ? 30 : 20, picture = drawing("svg", { width, height });
	series.forEach((values, index) => {
		const step = width / values.length, most = largest(values);
		const bar = (step > 4 ? step - 1 : step) / series.length;
		const d = values.map((value, i) => value ?
			`M${(i * step + index * bar).toFixed(1)} ${height}v-${Math.max(1, value / most * height).toFixed(1)}` +
			`h${bar.toFixed(1)}V${height}z` : "").join("");
		picture.append(drawing("path", { class: className || runClass(index), d }));
	});
	return element("td", "picture", picture);
}

function keyColumn(title, at) {
	const numeric = ["pid", "tid", "cpu"].includes(title);
	return {
		title,
		className: numeric ? "" : "text",
		ascending: true,
		value: entry => numeric ? Number(entry.key?.[at] ?? -1) : entry.key?.[at] ?? "",
		cell(entry) {
			const text = entry.key ? entry.key[at] : at ? "" : "(all other rows)";
			return element("td", this.className, text);
		},
	};
}

function figureColumn(figure) {
	const values = entry => entry.rows.map(row => row && figure.of(row));
	const text = value => formatFigure(figure, value);
	const change = ([before, after]) => before === null || after === null ? null :
		before === after ? 1 : after / before;
	return {
		title: figure.title,
		value: entry => byId("by-change").checked ? change(values(entry)) : values(entry).at(-1),
		cell(entry) {
			const both = values(entry), cell = element("td", "", text(both.at(-1)));
			if (comparing)
				cell.append(element("small", "faint", text(both[0])),
					element("small", "faint", describeChange(figure, ...both) || "\u00a0"));
			return cell;
		},
	};
}

// Bars go by the square root of the count, or the tail, which matters most, would not show.
const histogramColumn = {
	title: `histogram, ${formatTime(2 ** (firstBucket - 1))} to ${formatTime(2 ** lastBucket)}`,
	className: "picture",
	cell: entry => barPicture(entry.rows.map(row => Array.from(
		{ length: lastBucket - firstBucket + 1 },
		(_, i) => Math.sqrt(row?.log2[firstBucket + i] || 0))), comparing ? 160 : 190),
};

const TREND_WIDTH = 128;

// The stretch that is zoomed into is shaded, as the figures beside it are still the whole run's.
function trendCell(entry) {
	const run = runs[0], { start_s, end_s } = run.trend_span;
	const cell = barPicture([entry.rows[0].trend], TREND_WIDTH, "trend");
	const step = TREND_WIDTH / entry.rows[0].trend.length;
	cell.firstChild.append(drawing("path", { class: "gap",
		d: entry.rows[0].trend.map((rate, i) => rate === null ? `M${((i + 0.5) * step).toFixed(1)} 0v20` : "").join("") }));
	if (isZoomed(run)) {
		const [x, right] = run.view.map(at => (at - start_s) / (end_s - start_s) * TREND_WIDTH);
		cell.firstChild.append(drawing("rect",
			{ class: "zoomed", x, width: Math.max(1, right - x), height: "100%" }));
	}
	return cell;
}

const trendColumn = { title: "wait over time", className: "picture", cell: trendCell };

const tableColumns = [
	...report.keys.map(keyColumn),
	...FIGURES.map(figureColumn),
	...(comparing ? [figureColumn({ title: "there for", of: row => row.there_s, format: formatDuration, neutral: true })] : []),
	histogramColumn,
	...(comparing || runs[0].intervals < 2 ? [] : [trendColumn]),
];
const order = { column: tableColumns[report.keys.length + 1], ascending: false };
let rowLimit = ROWS_AT_ONCE;

function bucketCells(row, index, bucket) {
	const count = row?.log2[bucket] || 0, bar = element("i", runClass(index));
	bar.style.width = count ? `${100 * count / largest(row.log2)}%` : "";
	return [element("td", "", formatCount(count)),
		element("td", "faint", count ? formatShare(count / row.count) : ""),
		element("td", "picture", count ? bar : "")];
}

function detailRow(entry) {
	const table = element("table"), [first, last] = bucketRange(entry.rows);
	table.append(element("tr", "", element("th", "", "waits up to"), ...RUN_TITLES.flatMap(
		title => [element("th", "", title || "count"), element("th"), element("th")])));
	for (let bucket = first; bucket <= last; bucket++)
		table.append(element("tr", "", element("td", "", formatTime(2 ** bucket)),
			...entry.rows.flatMap((row, index) => bucketCells(row, index, bucket))));
	const names = element("p", "name", entry.key ? entry.key.join(" ") : "(all other rows)");
	return element("tr", "detail", Object.assign(element("td", "", element("div", "", names, table)),
		{ colSpan: tableColumns.length }));
}

function toggleDetail(entry, line) {
	entry.isOpen = !entry.isOpen;
	line.ariaExpanded = entry.isOpen;
	if (entry.isOpen)
		line.after(detailRow(entry));
	else
		line.nextSibling.remove();
}

function entryRows(entry) {
	const line = element("tr", "row", ...tableColumns.map(column => column.cell(entry)));
	line.tabIndex = 0;
	line.ariaExpanded = !!entry.isOpen;
	// The click that ends a selection of text is not meant to open the row.
	line.onclick = () => {
		if (getSelection().isCollapsed || !line.contains(getSelection().anchorNode))
			toggleDetail(entry, line);
	};
	line.onkeydown = event => {
		if (event.key === "Enter" || event.key === " ") {
			event.preventDefault();
			toggleDetail(entry, line);
		}
	};
	return entry.isOpen ? [line, detailRow(entry)] : [line];
}

// In either direction, rows that are gone come last, and before them those without a value.
function compareEntries(a, b) {
	const [x, y] = [a, b].map(order.column.value);
	return !a.rows.at(-1) - !b.rows.at(-1) || (x === null) - (y === null) ||
		(x < y ? -1 : x > y ? 1 : 0) * (order.ascending ? 1 : -1);
}

function fillTable() {
	const words = byId("filter").value.toLowerCase().split(/\s+/);
	const matching = entries.filter(entry => {
		const text = (entry.key || []).join(" ").toLowerCase();
		return words.every(word => text.includes(word));
	});
	const shown = matching.sort(compareEntries).slice(0, rowLimit);
	byId("rows").tBodies[0].replaceChildren(...shown.flatMap(entryRows));
	byId("shown").textContent = `${formatCount(shown.length)} of ${formatCount(entries.length)} rows.`;
	byId("more").hidden = shown.length === matching.length;
	for (const column of tableColumns) {
		column.heading.removeAttribute("aria-sort");
		if (column === order.column)
			column.heading.setAttribute("aria-sort", order.ascending ? "ascending" : "descending");
	}
}

function heading(column) {
	column.heading = element("th", column.className,
		column.value ? element("button", "", column.title) : column.title);
	if (column.value)
		column.heading.onclick = () => {
			order.ascending = column === order.column ? !order.ascending : !!column.ascending;
			order.column = column;
			fillTable();
		};
	return column.heading;
}

function markZoomInTable() {
	byId("table-scope").hidden = !runs.some(isZoomed);
	byId("table-scope").textContent = "This table cannot follow the zoom: it shows the whole run." +
		(tableColumns.includes(trendColumn) ? " The stretch is shaded under \u201cwait over time\u201d." : "");
	fillTable();
}

function showTable() {
	byId("who-waited").hidden = !hasIntervals;
	byId("change-choice").hidden = !comparing;
	byId("table-help").textContent = (comparing ?
		"Each cell shows after, and below it before and the change. Grey bars are before. " +
		"Rates are over the time that a row was there. " : "") +
		"A heading sorts, and a row opens its histogram.";
	byId("rows").tHead.append(element("tr", "", ...tableColumns.map(heading)));
	followScroll(byId("rows").parentNode);
	byId("filter").oninput = byId("by-change").onchange = fillTable;
	byId("more").onclick = () => {
		const firstNew = rowLimit;
		rowLimit *= 4;
		fillTable();
		byId("rows").querySelectorAll("tr.row")[firstNew].focus();
	};
}
