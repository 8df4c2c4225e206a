#!/usr/bin/env bats
# wakelat report: the page as a browser shows it, and the command's handling of files.
# bats file_tags=host-only

load helpers
load browser

setup() {
	SAMPLE=$ROOT/tests/data/report/two-intervals.jsonl
	cd "$TMP" || return
}

# look SCRIPT: runs it in run.html. The page must have raised no error.
look() {
	command -v "${CHROMIUM:-chromium}" >/dev/null || skip "needs chromium"
	in_browser run.html "$1" >browser.json
	check '.[0].errors == []' browser.json
	jq -c .result browser.json >"$OUT"
}

@test "the table shows exact figures, sorts, filters and opens a row's histogram" {
	"$WAKELAT" report "$SAMPLE" -o run.html
	look '
		const pids = () => cells().map(row => row[1]), seen = { first: cells() };
		click("pid"); seen.up = pids();
		click("pid"); seen.down = pids();
		click("waits"); seen.most = pids()[0];
		all("tr.row")[0].click();
		seen.buckets = all("tr.detail tr").slice(1).map(row => row.cells[1].textContent);
		Object.assign(all("#filter")[0], { value: "DB" }).dispatchEvent(new Event("input"));
		seen.filtered = pids();
		seen.notices = all("#runs .notice").map(notice => notice.textContent);
		return seen;'
	check '.[0].first[0][0:2] == ["a\\x0ab", "10"]'
	check '.[0].first[1][0:5] == ["db", "7", "14", "114 µs", "11.3%"]'
	check '.[0] | .up == ["7", "8", "10"] and .down == ["10", "8", "7"] and .most == "7"'
	check '.[0] | .buckets == ["4", "0", "0", "0", "10"] and .filtered == ["7", "8"]'
	check '.[0].notices | length == 1 and (.[0] | test("2 waits found no room"))'
}

@test "names that look like markup stay text, and the page loads nothing" {
	"$PROGRAMS/make_run" 3 8 >'<img src=x onerror=alert(1)>'
	"$WAKELAT" report '<img src=x onerror=alert(1)>' -o run.html
	look 'return { names: cells().map(row => row[0]), title: document.title,
		markup: all("img, td b, td script, [src], [href]").length }'
	check '.[0].names | contains(["<script>", "</script><b>", "a\"b\\x5cc\\x0a\\xff"])'
	check '.[0] | .markup == 0 and .title == "wakelat: <img src=x onerror=alert(1)>"'
	grep -q "default-src 'none'" run.html
}

@test "an hour's delay shows at the same place in heat map, percentiles and states" {
	"$PROGRAMS/make_run" 3600 3 >run.jsonl
	"$WAKELAT" report run.jsonl -o run.html
	look '
		const [heat, lines, states] = all("canvas"), section = heat.parentNode;
		const xAt = share => LEFT + share * (heat.width - LEFT - RIGHT);
		const stretch = (canvas, top, height, wanted) => {
			const found = [];
			for (let percent = 0.5; percent < 100; percent++) {
				const { data } = canvas.getContext("2d").getImageData(xAt(percent / 100), top, 1, height);
				if (data.some((_, i) => i % 4 === 0 && data[i + 3] > 60 && wanted(data[i], data[i + 2])))
					found.push(Math.floor(percent));
			}
			return [found[0], found.at(-1), found.length];
		};
		const point = (type, share) => section.dispatchEvent(new PointerEvent(type,
			{ clientX: section.getBoundingClientRect().left + xAt(share) }));
		const tipAt = share => (point("pointermove", share), all("#tip")[0].textContent);
		const warm = (red, blue) => red > blue + 30;
		const seen = { heat: stretch(heat, 40, 20, warm), lines: stretch(lines, 0, 60, warm),
			states: stretch(states, 20, 1, red => red > 200), tip: tipAt(0.5001) };
		point("pointerdown", 0.41); point("pointerup", 0.54);
		seen.zoomed = stretch(heat, 40, 20, warm);
		click("Show the whole run");
		seen.whole = stretch(heat, 40, 20, warm);
		return seen;'
	check '.[0] | [.heat, .lines, .states, .whole] | all(. == [40, 54, 15])'
	check '.[0].zoomed == [0, 99, 100]'
	check '.[0].tip | test("^10:(29:5|30:0).*waited most: redis-server 990\nredis: off 90.0%"; "p")'
}

@test "two runs are paired by name, though their pids and lengths differ" {
	"$PROGRAMS/make_run" 40 3 >before.jsonl
	"$PROGRAMS/make_run" 20 2 calm >after.jsonl
	"$WAKELAT" report before.jsonl after.jsonl -o run.html
	look '
		const marks = row => all("td", row).map(cell => cell.querySelector("span")?.className || "");
		return { titles: all("h3").map(title => title.textContent), rows: Object.fromEntries(
			all("tr.row").map((row, i) => [cells()[i][0], { cells: cells()[i], marks: marks(row) }])) };'
	check '.[0].titles == ["Before: before.jsonl", "After: after.jsonl"]'
	check '.[0].rows | keys == ["nginx", "postgres", "redis-server"]'
	check '.[0].rows["redis-server"] | .marks[6] == "better" and (.cells[6] | test("µs.* ms .*× less"))'
	check '.[0].rows | .nginx.marks[1:6] == ["", "", "", "", ""] and (.postgres.cells[1] | startswith("–"))'
}

@test "rows past the page's limit share one row, and no wait is lost" {
	"$PROGRAMS/make_run" 2 2100 >run.jsonl
	"$WAKELAT" report run.jsonl | grep '^{"type":"page"' >"$OUT"
	check ".[0].runs[0].rows | length == 2001 and .[-1].key == null and
		(map(.count) | add) == $(jq -s '[.[].rows[].count] | add' run.jsonl)"
}

@test "a file cut in mid-line gives its whole lines and a warning; a run without waits is a page" {
	{
		jq -c '.rows = []' "$SAMPLE"
		head -c 100 "$SAMPLE"
	} >cut.jsonl
	run -0 "$WAKELAT" report cut.jsonl -o run.html
	[[ $output == "wakelat: cut.jsonl: line 3 is cut short and is left out" ]]
	look 'return all("#runs")[0].textContent'
	check '.[0] | test("2 s in 2 reports.*line 3 is cut short")'
}

@test "a pipe, CRLF, a byte order mark, blank lines and other line types change nothing" {
	"$WAKELAT" report - <"$SAMPLE" >plain.html
	{
		printf '\xef\xbb\xbf{"type":"wait"}\n'
		sed 's/$/\r\n/' "$SAMPLE"
	} | "$WAKELAT" report - | cmp - plain.html
}

@test "bad input is refused with its cause, and no file is harmed" {
	cp "$SAMPLE" run.jsonl
	echo kept >run.html
	gzip -k run.jsonl
	jq -c 'del(.rows[].comm)' run.jsonl >other.jsonl
	refused 2 'one file of JSON lines' report
	refused 2 'cannot open missing' report missing -o run.html
	refused 2 'no whole report' report /dev/null -o run.html
	refused 2 'line 1: it is compressed.*zcat' report run.jsonl.gz -o run.html
	refused 2 'run.html: line 1: it is not a JSON object' report run.html
	refused 2 'longer than 256 MB' report /dev/zero -o run.html
	refused 2 'same --keys' report run.jsonl other.jsonl -o run.html
	refused 2 'would overwrite' report run.jsonl -o ./run.jsonl
	refused 1 "cannot write to '/dev/full': No space" report run.jsonl -o /dev/full
	[[ $(<run.html) == kept ]]
	cmp run.jsonl "$SAMPLE"
}
