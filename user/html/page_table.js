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

// Each series fills the height. A value too small to see keeps one pixel.
function barPicture(series, width, className) {
	const SVG = "http://www.w3.org/2000/svg", height = comparing ? 30 : 20;
	const picture = document.createElementNS(SVG, "svg");
	picture.setAttribute("width", width);
	picture.setAttribute("height", height);
	series.forEach((values, index) => {
		const path = document.createElementNS(SVG, "path");
		const step = width / values.length, most = largest(values);
		const bar = (step > 4 ? step - 1 : step) / series.length;
		path.setAttribute("class", className || runClass(index));
		path.setAttribute("d", values.map((value, i) => value ?
			`M${(i * step + index * bar).toFixed(1)} ${height}v-${Math.max(1, value / most * height).toFixed(1)}` +
			`h${bar.toFixed(1)}V${height}z` : "").join(""));
		picture.append(path);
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
			return Object.assign(element("td", this.className, text), { title: text });
		},
	};
}

function figureColumn(figure) {
	const values = entry => entry.rows.map((row, index) => row && figure.of(row, runs[index]));
	const text = value => value === null ? "\u2013" : figure.format(value);
	return {
		title: figure.title,
		value: entry => values(entry).at(-1) ?? values(entry)[0],
		cell(entry) {
			const both = values(entry), cell = element("td", "", text(both.at(-1)));
			if (comparing)
				cell.append(element("small", "faint", `${text(both[0])} `, describeChange(figure, ...both)));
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
		(_, i) => Math.sqrt(row?.log2[firstBucket + i] || 0))), 190),
};

const trendColumn = {
	title: "wait over time",
	className: "picture",
	cell: entry => barPicture([entry.rows[0].trend], 128, "trend"),
};

const tableColumns = [
	...report.keys.map(keyColumn),
	...FIGURES.map(figureColumn),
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
	return element("tr", "detail",
		Object.assign(element("td", "", table), { colSpan: tableColumns.length }));
}

function entryRow(entry) {
	const line = element("tr", "row", ...tableColumns.map(column => column.cell(entry)));
	line.tabIndex = 0;
	line.onclick = () => line.nextSibling?.className === "detail" ?
		line.nextSibling.remove() : line.after(detailRow(entry));
	line.onkeydown = event => event.key === "Enter" && line.click();
	return line;
}

function compareEntries(a, b) {
	const [x, y] = [a, b].map(order.column.value);
	return (x < y ? -1 : x > y ? 1 : 0) * (order.ascending ? 1 : -1);
}

function fillTable() {
	const wanted = byId("filter").value.toLowerCase();
	const matching = entries.filter(entry => (entry.key || []).join(" ").toLowerCase().includes(wanted));
	const shown = matching.sort(compareEntries).slice(0, rowLimit);
	byId("rows").tBodies[0].replaceChildren(...shown.map(entryRow));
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

function showTable() {
	byId("table-help").textContent = (comparing ?
		"Each cell shows after, and below it before. Grey bars are before. " : "") +
		"Click a heading to sort, or a row for its histogram.";
	byId("rows").tHead.append(element("tr", "", ...tableColumns.map(heading)));
	byId("filter").oninput = fillTable;
	byId("more").onclick = () => {
		rowLimit *= 4;
		fillTable();
	};
	fillTable();
}
