#!/usr/bin/env bats
# The page of wakelat report, as a person uses it in Chromium. browser.js has the scripts' helpers.
# bats file_tags=host-only,any-load,self-contained

load helpers
load browser

setup() {
	command -v "${CHROMIUM:-chromium}" >/dev/null || skip "needs chromium"
	command -v node >/dev/null || skip "needs node"
	SAMPLE=$ROOT/tests/data/report/two-intervals.jsonl
	cd "$TMP" || return
}

# For pictures: where a share of the time axis is, and the whole percents of it at which a pixel
# between `top` and `top + height` is wanted, as [first, last, how many].
PICTURES='
	const xAt = (canvas, share) => LEFT + share * (canvas.width - LEFT - RIGHT);
	const pointAt = (canvas, share) => {
		const box = canvas.getBoundingClientRect();
		return [box.left + xAt(canvas, share), box.top + 20];
	};
	const stretch = (canvas, top, height, wanted) => {
		const found = [];
		for (let percent = 0.5; percent < 100; percent++) {
			const { data } = canvas.getContext("2d").getImageData(xAt(canvas, percent / 100), top, 1, height);
			if (data.some((_, i) => i % 4 === 0 && data[i + 3] > 60 && wanted(...data.slice(i, i + 3))))
				found.push(Math.floor(percent));
		}
		return [found[0], found.at(-1), found.length];
	};
	const warm = (red, green, blue) => red > blue + 30;
	const tip = () => byId("tip").hidden ? "" : byId("tip").textContent;
	const inWindow = node => (({ left, right }) => left >= 0 && right <= document.documentElement.clientWidth)(node.getBoundingClientRect());
	const box = node => node.getBoundingClientRect();
	const coloured = (red, green, blue) => Math.max(red, green, blue) - Math.min(red, green, blue) > 60;
	const grey = (...colour) => !coloured(...colour);
	const cursorSpan = (run = runs[0]) => [box(run.cursor).left, box(run.cursor).right - 1]
		.map(x => secondsAt(run, x - box(run.section).left - LEFT));
	const seen = {};'

# look SCRIPT [PAGE SCRIPT]...: runs the first in run.html, and leaves what each put into `seen` as a
# line of $OUT. No page may have raised an error.
look() {
	local visits=()
	set -- run.html "$@"
	while (($#)); do
		visits+=("$1" "$PICTURES $2; return seen;")
		shift 2
	done
	in_browser "${visits[@]}" >browser.json
	check 'all(.errors == [])' browser.json
	jq -c .result browser.json >"$OUT"
}

made_up() {
	jq -L "$ROOT/tests/data/report" -ncf "$ROOT/tests/data/report/$1.jq"
}

@test "the table shows exact figures, and sorts, filters and opens rows by mouse and by key" {
	"$WAKELAT" report "$SAMPLE" -o run.html
	look '
		const pids = () => cells().map(row => row[1]), buckets = () => texts("tr.detail td td:nth-child(2)");
		seen.first = cells();
		await click("pid"); seen.up = pids();
		await press("Enter"); seen.down = pids();
		await click("waits"); seen.most = pids()[0];
		await click(all("tr.row td")[0]); seen.buckets = buckets();
		await click("max"); seen.sortedOpen = buckets();

		await press("Tab", "Tab"); seen.focused = document.activeElement.cells[1].textContent;
		await press(" "); seen.closed = buckets();
		await press("Enter"); seen.opened = buckets();
		await press("Shift+Tab"); seen.back = document.activeElement.cells[1].textContent;
		const cancelled = seen.cancelled = [];
		addEventListener("keydown", event => {
			if (event.defaultPrevented)
				cancelled.push(event.key);
			if (event.key === "F5")
				event.preventDefault();
		});
		await resize(1300, 400); scrollTo(0, 0);
		await press("F5", "ArrowDown", "PageDown"); await until(() => scrollY > 300);

		await click(byId("filter")); await press(..." DB "); seen.filtered = pids();
		seen.notices = texts("#runs .notice");'
	check '.[0].first[0][0:2] == ["a\\x0ab", "10"]'
	check '.[0].first[1][0:5] == ["db", "7", "14", "114 µs", "11.3%"]'
	check '.[0] | .up == ["7", "8", "10"] and .down == ["10", "8", "7"] and .most == "7"'
	check '.[0] | [.buckets, .sortedOpen, .opened] | all(. == ["4", "0", "0", "0", "10"])'
	check '.[0] | .focused == "7" and .closed == [] and .back == "10" and .cancelled == []'
	check '.[0].filtered == ["7", "8"]'
	check '.[0].notices | length == 1 and (.[0] | test("2 waits found no room"))'
}

@test "names that look like markup stay text, and the page loads nothing" {
	{
		"$PROGRAMS/make_run" 3 8
		made_up incidents | sed -E 's/(shop.api|batch.service|main|stall-|It waited)/<img src=x onerror=alert(2)>/g'
	} >'<img src=x onerror=alert(1)>'
	"$WAKELAT" report '<img src=x onerror=alert(1)>' -o run.html
	look '
		await click(all(".stalls button")[0]);
		Object.assign(seen, { names: cells().map(row => row[0]), title: document.title, tip: tip(),
			markup: all("img, td b, td script, [src], [href]").length })'
	check '.[0].names | contains(["<script>", "</script><b>", "a\"b\\x5cc\\x0a\\xff"])'
	check '.[0] | .markup == 0 and .title == "wakelat: <img src=x onerror=alert(1)>" and (.tip | contains("<img"))'
	grep -q "default-src 'none'" run.html
}

# bats test_tags=long
@test "an hour's delay shows at one place in all pictures, and mouse and keys zoom into it" {
	"$PROGRAMS/make_run" 3600 3 >run.jsonl
	sed -n '1441,1980p' run.jsonl | "$WAKELAT" report - | grep '^{"type":"page"' >delay.json
	"$WAKELAT" report run.jsonl -o run.html
	look '
		const [heat, lines, states] = all("canvas"), zoomed = () => !byId("unzoom").disabled;
		const drag = async (from, to, button, down = 0) => {
			const [x, y] = pointAt(heat, to);
			await mouse("mousePressed", ...pointAt(heat, from), button);
			await mouse("mouseMoved", x - 20, y + down, button);
			seen.early ||= zoomed();
			await mouse("mouseMoved", x, y + down, button);
			await mouse("mouseReleased", x, y + down, button);
		};
		Object.assign(seen, { heat: stretch(heat, 40, 20, warm), lines: stretch(lines, 0, 60, warm),
			states: stretch(states, 20, 1, red => red > 200) });
		await mouse("mouseMoved", ...pointAt(heat, 0.5001)); seen.tip = tip();
		await drag(0.41, 0.54, "right"); seen.byRightButton = zoomed();
		await drag(0.41, 0.54, "left", -150); seen.dragged = stretch(heat, 40, 20, warm);
		seen.tableScope = byId("table-scope").checkVisibility() && byId("table-scope").textContent;
		await click("Show the whole run"); seen.whole = stretch(heat, 40, 20, warm);

		await press("Home", ...Array(41).fill("ArrowRight")); seen.keyTip = tip();
		await press(...Array(12).fill("Shift+ArrowRight"), "Enter"); seen.keyed = stretch(heat, 40, 20, warm);
		const length = viewLength(runs[0]);
		await press("+"); seen.closer = length / viewLength(runs[0]);
		await press("-", "-"); seen.wider = viewLength(runs[0]) / length;
		await press("Escape"); seen.escaped = stretch(heat, 40, 20, warm);
		await press("Tab"); seen.left = [document.activeElement.id, tip()];

		zoom(runs[0], 1440, 1980);
		Object.assign(seen, { figures: waitsInView(runs[0]), cards: texts("#figures b"), scope: texts("#figures-scope")[0] });'
	check '.[0] | [.heat, .lines, .states, .whole, .escaped] | all(. == [40, 54, 15])'
	check '.[0] | .dragged == [0, 99, 100] and .keyed == .dragged and .byRightButton == false and .early == false'
	check '.[0] | [.closer, .wider] | all(. - 2 | fabs < 1e-6)'
	check '.[0].tip | test("^10:(29:5|30:0).*waited most: redis-server 990\nredis: off \\(nobody spins\\) 90.0%.*kept other threads from a CPU"; "m")'
	check '.[0] | (.keyTip | test("^10:2[45].*waited most: redis-server"; "m")) and .left == ["filter", ""]'
	check '.[0] | (.tableScope | test("cannot follow the zoom")) and .scope == "These figures are for 10:24:00 to 10:33:00."'
	# The cards of a stretch are those of a page that was made from that stretch alone.
	check ".[0].figures as \$zoomed | $(jq -c '.runs[0].total | del(.log2, .trend)' delay.json) |
		length == 8 and (to_entries | all(.value - \$zoomed[.key] | fabs < 1))"
	check ".[0].cards[0] | gsub(\",\"; \"\") == \"$(jq '.runs[0].total.count' delay.json)\""
}

@test "a governor's page is in words, follows the theme, and fits a narrow window" {
	"$PROGRAMS/make_run" 60 3 | jq -c '.groups[0].followed = false' >run.jsonl
	"$WAKELAT" report run.jsonl -o run.html
	look '
		const [heat, , states] = all("canvas"), brightness = colour => colour[0] + colour[1] + colour[2];
		// The legend ends with the colour of the most waits, which are those of about 6 us.
		const extremes = () => [
			getComputedStyle(all(".ramp")[0]).backgroundImage.match(/rgb\(.*?\)/g).at(-1).match(/\d+/g).map(Number),
			heat.getContext("2d").getImageData(xAt(heat, 0.1), 253 - 246 * logPosition(6000, heatScale.low, heatScale.high), 1, 1).data,
		].map(brightness);
		seen.words = texts("#governors")[0];
		seen.light = extremes(); await theme("dark"); seen.dark = extremes();

		await resize(420, 800);
		const scroller = byId("rows").parentNode;
		states.scrollIntoView({ block: "center" });
		await mouse("mouseMoved", ...pointAt(states, 0.5));
		seen.tipFits = tip().includes("redis: off") && inWindow(byId("tip")) && byId("tip").scrollWidth <= byId("tip").clientWidth;
		scroller.scrollLeft = 10000;
		await click(all("tr.row")[0].lastChild);
		seen.scrolled = scroller.scrollLeft > 200;
		seen.visible = [all("tr.row td")[0], all("tr.detail .name")[0], all("tr.detail table")[0]].map(inWindow);
		seen.pageFits = document.documentElement.scrollWidth <= 420;'
	check '.[0].words | test("Should redis spin\\?Not proven.*1.04 times the progress.*0.97 and 1.11.*No client followed.*76.5% both \\(dispatcher and workers spin\\).*off \\(nobody spins\\).*passed its trial")'
	check '.[0] | (.light | all(. < 300)) and (.dark | all(. > 500))'
	check '.[0] | .tipFits and .scrolled and .visible == [true, true, true] and .pageFits'
}

@test "two runs are paired by name, sort by change with gone rows last, and fit a laptop" {
	local keys='.rows[] |= . + {cgroup: "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod0123456789abcdef.slice", kind: "woken"}'
	"$PROGRAMS/make_run" 40 3 | jq -c "$keys" >before.jsonl
	"$PROGRAMS/make_run" 20 2 calm | jq -c "$keys" >after.jsonl
	"$WAKELAT" report before.jsonl after.jsonl -o run.html
	look '
		const marks = row => all("td", row).map(cell => cell.querySelector("span")?.className || "");
		const names = () => cells().map(row => row[0]), scroller = byId("rows").parentNode;
		seen.titles = texts("h3");
		seen.rows = Object.fromEntries(all("tr.row").map((row, i) => [names()[i], { cells: cells()[i].slice(3), marks: marks(row).slice(3) }]));
		await resize(1366, 768); seen.fits = scroller.scrollWidth <= scroller.clientWidth;
		await click("p99"); seen.down = names();
		await click("p99"); seen.up = names();
		await click("wait time/s"); await click(byId("by-change")); seen.worstChange = names();
		await click("wait time/s"); seen.bestChange = names();'
	check '.[0].titles == ["Before: before.jsonl", "After: after.jsonl"] and .[0].fits'
	check '.[0].rows | keys == ["nginx", "postgres", "redis-server"]'
	check '.[0].rows["redis-server"] | .marks[5] == "better" and (.cells[5] | test("µs.* ms.*× less"))'
	check '.[0].rows | .nginx.marks[0:5] == ["", "", "", "", ""] and (.postgres.cells[0] | startswith("–"))'
	check '.[0] | [.down, .worstChange] | all(. == ["nginx", "redis-server", "postgres"])'
	check '.[0] | [.up, .bestChange] | all(. == ["redis-server", "nginx", "postgres"])'
}

@test "causes, culprits and stalls share a time axis, and their tables follow the zoom and the waiter" {
	made_up incidents >run.jsonl
	"$WAKELAT" report run.jsonl -o run.html
	look '
		const [causes, culprits, stalls] = all("canvas"), behind = () => cells(".behind tbody tr").map(row => row.slice(0, 4));
		const purple = (red, green, blue) => red > green + 40 && blue > red;
		Object.assign(seen, { head: texts("#runs")[0], findings: texts("#findings li b"), cards: texts("#figures b"),
			contention: stretch(causes, 100, 1, warm), throttled: stretch(causes, 20, 1, purple),
			batch: stretch(culprits, 100, 1, (red, green, blue) => blue > red + 100),
			unrecorded: stretch(causes, 20, 40, (red, green, blue) => Math.abs(red - green) < 20),
			stalls: stretch(stalls, 0, 120, purple), behind: behind(), longest: cells(".stalls tbody tr")[0] });
		await mouse("mouseMoved", ...pointAt(causes, 0.25)); seen.tip = tip();

		all(".stalls button")[0].focus(); await press("Enter");
		Object.assign(seen, { stallTip: tip(), zoomedBehind: behind(), zoomedStalls: all(".stalls tbody tr").length });
		await press("Escape", "Shift+Tab", "ArrowDown", "ArrowDown");
		Object.assign(seen, { chosenBehind: behind(), chosenCards: texts("#figures b"), chosen: stretch(causes, 100, 1, warm) });
		await resize(420, 800); seen.pageFits = document.documentElement.scrollWidth <= 420;'
	check '.[0] | (.head | test("55 min recorded, of 60 min")) and .findings == ["neighbours", "stall", "throttled"]'
	check '.[0].cards == ["276 s", "contention", "batch.service", "31", "200 ms"]'
	check '.[0] | .contention == [17, 32, 16] and .batch == .contention and .throttled == [67, 74, 8]'
	check '.[0] | .unrecorded == [42, 49, 8] and .stalls[1] == 74 and (.stalls[0] == 66 or .stalls[0] == 67)'
	check '.[0].behind | .[0] == ["shop/api", "batch.service", "contention", "120 s"] and length == 5'
	check '.[0].longest == ["shop/api", "10:50:05.000", "200 ms", "main (9)", "contention", "backup.service 200 ms", "stall-3005.pftrace"]'
	check '.[0].tip | test("contention 2.5 s.*2 s\tshop/api behind batch.service"; "m")'
	check '.[0] | (.stallTip | test("Stall of 200 ms.*behind backup.service"; "m")) and .zoomedStalls == 1'
	check '.[0].zoomedBehind == [["shop/api", "backup.service", "contention", "200 ms"]]'
	check '.[0] | (.chosenBehind | map(.[0, 2]) == ["postgresql.service", "throttled"]) and .chosen[2] == 0'
	check '.[0] | .chosenCards[0:3] == ["120 s", "throttled", "none"] and .pageFits'
}

@test "the page leads with the service that changed, and draws its p99 by part" {
	made_up services >run.jsonl
	"$WAKELAT" report run.jsonl -o run.html
	look '
		const plot = all("canvas")[0], strong = (red, green, blue) => Math.abs(red - blue) > 80;
		Object.assign(seen, { rows: cells(".services tbody tr"), slow: stretch(plot, 60, 1, strong) });
		await mouse("mouseMoved", ...pointAt(plot, 0.55)); seen.tip = tip();
		all(".services button")[2].focus(); await press("Enter");
		seen.steady = stretch(plot, 60, 1, strong);'
	check '.[0].rows | map(.[0:6]) == [["<b>shop</b>", "10", "1 ms", "2 ms", "96 ms", "backend 90.0%"],
		["reports.service", "10", "1 ms", "400 ms", "400 ms", "work 90.0%"]]'
	check '.[0] | .slow == [50, 59, 10] and .steady == [0, 99, 100]'
	check '.[0].tip | test("600 requests, p50 1 ms, p99 96 ms\n86.4 ms\tbackend\n9.6 ms\twaking CPU")'
}

# bats test_tags=long
@test "compared rates are over the time that a thing was there, and after Back the controls agree with the page" {
	"$PROGRAMS/make_run" 40 4 calm >after.jsonl
	# Before, all waits were three times as long. One program ran for a quarter of the run, one for
	# its first and last eighth, and one slept through four reports in five.
	jq -c '(.start_ns / 1e9) as $at | .rows |= map(select({"redis-server": true, nginx: ($at < 10),
		postgres: ($at < 5 or $at >= 35), "<script>": ($at % 5 == 0)}[.comm]) | .sum_ns *= 3)' after.jsonl >before.jsonl
	"$WAKELAT" report before.jsonl after.jsonl -o run.html
	jq -c '.rows |= map(select(.comm == "nginx"))' before.jsonl >alone-before.jsonl
	jq -c '.rows |= map(select(.comm == "nginx"))' after.jsonl | "$WAKELAT" report alone-before.jsonl - -o alone.html
	made_up incidents | jq -c 'select(.type == "why")' >why.jsonl
	"$WAKELAT" report why.jsonl why.jsonl -o why.html
	local choices='Object.assign(seen, { controls: [byId("filter").value, byId("by-change").checked, byId("waiter").selectedIndex],
		names: cells().map(row => row[0]), waiters: cells(".waiters tbody tr").length, card: texts("#figures b")[0] })'
	look "$choices"'
		seen.rows = Object.fromEntries(all("tr.row").map(row => [row.cells[0].textContent,
			[all("span", row.cells[2])[0].className, all("small", row.cells[9])[0].textContent]]));
		await click(byId("by-change")); await click(byId("filter")); await press(..."ngi"); seen.filtered = cells().length' \
		back "$choices" \
		why.html "$choices"'; byId("waiter").focus(); await press("End"); seen.chosen = texts("#figures b")[0]' \
		back "$choices" \
		alone.html 'Object.assign(seen, { change: texts("#figures .better"), scope: texts("#figures-scope")[0] })'
	check '.[0].rows == {"redis-server": ["better", "40 s"], nginx: ["better", "10 s"], postgres: ["better", "10 s"], "<script>": ["worse", "36 s"]}'
	check '.[0].filtered == 1 and .[1] == (.[0] | del(.rows, .filtered))'
	check '.[2].chosen == "400 ms" and .[3] == (.[2] | del(.chosen))'
	check '.[4] | (.change[0] | test("^(2.9|3.[01])× less")) and (.scope | test("Rates are over 40 s after, and 10 s before"))'
}

# bats test_tags=long
@test "a history's findings have the terminal's order and lead to their place, also by key at 420 px" {
	local span=(--since 2026-12-25T10:19:32Z --until 2026-12-25T10:22:00Z)
	mkdir history
	made_up one-stall | gzip >history/20261225T100000.000Z.jsonl.gz
	"$WAKELAT" why --history history "${span[@]}" | grep -E '^(db|steady|late|job-[0-9]+)$' | jq -R >terminal
	"$WAKELAT" report history "${span[@]}" -o run.html
	look '
		const run = runs[0], [, causes, culprits] = all("canvas"), behind = () => all(".behind tbody tr").length;
		const clock = at => clockAt(run, Math.round(10 * at) / 10, true);
		Object.assign(seen, { first: texts("#findings li b")[0], notes: texts("#figures small"), head: texts("#runs")[0] });
		await click(all("#findings > div > button")[0]); seen.order = texts("#findings li .name");
		zoom(run, run.end_s - 10, run.end_s);
		seen.late = [causes, culprits].map(canvas => stretch(canvas, 100, 1, grey)[2] + stretch(canvas, 100, 1, coloured)[2]);
		await click("Show the whole run");

		byId("waiter").focus(); await press("ArrowDown");
		await click(all("#findings li button")[0]);
		seen.stall = { cursor: cursorSpan().map(clock), tip: tip(), waiter: byId("waiter").value,
			isClear: box(byId("tip")).left > box(run.cursor).right || box(byId("tip")).right < box(run.cursor).left };
		await click(all("#findings li button")[1]);
		seen.period = { cursor: cursorSpan().map(clock), tip: tip() };

		await click(all(".behind > button")[0]); seen.unfolded = behind();
		run.section.focus(); await press(...Array(14).fill("+"));
		seen.steps = [];
		for (const key of ["ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "ArrowLeft"]) {
			await press(key); seen.steps.push([clock(run.picked.start_s), behind() > 10]);
		}

		await resize(420, 800); await press("Escape", "End", "ArrowLeft", "ArrowLeft");
		seen.tipBelow = [tip().includes("behind make"), box(byId("tip")).top >= box(run.axis).bottom - 1, box(byId("tip")).bottom <= 801];
		const scroller = all(".stalls .scroll")[0], link = all("button", scroller)[0], row = link.closest("tr");
		const shows = node => [box(node).left + 1, box(node).right - 1].map(x => node.contains(document.elementFromPoint(x, box(node).top + 8)));
		scroller.scrollIntoView({ block: "center" });
		scroller.scrollLeft = row.cells[1].offsetWidth + row.cells[2].offsetWidth / 3;
		await frame(); seen.cutFigure = shows(row.cells[2]);
		scroller.scrollLeft = 50; all(".behind .scroll")[0].focus(); await press("Tab"); await frame();
		seen.focus = [document.activeElement === link, ...shows(link)];'
	check "(.[0].order | length == 15 and .[0:10] == $(jq -sc . terminal)) and .[0].first == \"stall\""
	check '.[0].notes == ["most of all for job-11", "most of all for job-11", "of db, behind backup"]'
	check '.[0] | .late == [20, 20] and (.head | test("from 2026-12-25 10:19:30 UTC"))'
	check '.[0].stall | .cursor == ["10:20:21.800", "10:20:22.000"] and .waiter == "all waiters" and .isClear and
		(.tip | test("^db: stall\nIt waited behind backup.*Stall of 200 ms"; "m"))'
	check '.[0].period | .cursor == ["10:20:00.000", "10:20:10.000"] and (.tip | startswith("job-11: neighbours\n"))'
	check '.[0] | .unfolded > 10 and .steps == (["10.000", "21.800", "30.000", "20.000", "21.800"] | map(["10:20:" + ., true]))'
	check '.[0] | .tipBelow == [true, true, true] and .cutFigure == [false, false] and .focus == [true, true, true]'
}

@test "a long wait, a governor's stop and a gap are drawn where they were, and labels of days stay apart" {
	# In reports of 100 ms, a wait of 232 ms ends in the 31st, the governor stops spinning with the
	# 51st, and ten are missing from the 71st on. The last is short.
	"$PROGRAMS/make_run" 100 2 calm | jq -c '(.start_ns / 1e9) as $at | select($at < 70 or $at >= 80) |
		.start_ns /= 10 | .end_ns = .start_ns + (if $at == 99 then 3e7 else 1e8 end) | .time = if $at == 0 then .time else null end |
		if $at == 30 then .rows[0] |= (.count += 1 | .max_ns = 232e6 | .fine += [[232e6, 232e6, 1]]) else . end |
		if $at >= 50 then .groups[0] += {state: "off", state_ns: {off: 1}, reason: (if $at == 50 then "no-gain" else "unused" end)} else . end' >run.jsonl
	"$WAKELAT" report run.jsonl -o run.html
	made_up days | "$WAKELAT" report - -o days.html
	look '
		const run = runs[0], [heat, , states] = all("canvas"), blue = (red, green, blue) => blue > red + 100;
		Object.assign(seen, { words: texts("#governors")[0], last: run.columns.at(-1).measured_s,
			trendGap: all("path.gap")[0]?.getBBox().x / 128 });
		zoom(run, 0, 5); seen.framed = stretch(heat, 0, 20, blue);
		await mouse("mouseMoved", ...pointAt(heat, 0.57)); seen.tip = tip();
		zoom(run, 4, 9);
		Object.assign(seen, { spinning: stretch(states, 30, 1, (red, green) => green > red + 60),
			hatched: stretch(states, 0, 2, grey).slice(0, 2), afterGap: stretch(heat, 100, 150, coloured)[2] });' \
		days.html '
		const run = runs[0], [requests, causes] = all("canvas"), pen = run.axis.getContext("2d"), labels = [];
		pen.fillText = (text, x, y) => labels.push({ text, y, from: x - (text === "UTC" ? 0 : pen.measureText(text).width / 2),
			width: pen.measureText(text).width });
		const gaps = [...Array.from({ length: 12 }, (_, i) => [1445 + 10 * i, 1]), [1741, 40]].map(gap => gap.map(minutes => 60 * minutes));
		seen.spanning = shownSamples(run).some(one => one.end_s - one.start_s > one.measured_s + 1);
		seen.gaps = gaps.map(([from, length]) => {
			run.view = [from - length / 2, from + 1.5 * length];
			return [requests, causes].map((canvas, i) => (run.plots[i].draw(canvas), stretch(canvas, 140, 1, coloured)[2]));
		});
		zoom(run, 1750 * 60, 1770 * 60); seen.inGap = [...texts("#figures b"), texts(".behind > p")[1]];
		seen.axes = [];
		for (const width of [1300, 420]) {
			await resize(width, 800);
			for (let length = 0.005; length < run.end_s; length *= 1.37) {
				run.view = [50400 - length / 6, 50400 + length * 5 / 6]; labels.length = 0;
				drawTimeAxis(run, run.axis);
				seen.axes.push(labels.some(({ text }) => /^12-2\d$/.test(text)) && labels.every((a, i) => a.from + a.width <= run.axis.width + 1 &&
					labels.slice(i + 1).every(b => a.y !== b.y || b.from > a.from + a.width + 4)));
			}
		}
		labels.length = 0; zoom(run, ...run.whole); seen.whole = labels.map(({ text }) => text);'
	check '.[0] | .framed == [55, 61, 7] and (.tip | test("A wait of up to 232 ms may have been under way"))'
	check '.[0] | .spinning == [0, 19, 20] and (.words | test("It stopped spinning by 10:00:05.900, because the workers. spinning showed no gain"))'
	check '.[0] | (.hatched | .[0] >= 60 and .[1] <= 79 and .[1] - .[0] > 10) and .afterGap == 80 and .trendGap > 0.7 and .trendGap < 0.81 and .last == 0.03'
	check '.[1] | .spanning and (.gaps | length == 13 and all(. == [50, 50])) and .inGap == ["–", "–", "–", "Not recorded."]'
	check '.[1] | (.axes | length > 100 and all) and .whole == ["UTC", "12-26", "12-27", "12-28"]'
}

@test "a file cut in mid-line gives its whole lines and a warning; a run without waits is a page" {
	{
		jq -c '.rows = []' "$SAMPLE"
		head -c 100 "$SAMPLE"
	} >cut.jsonl
	run -0 "$WAKELAT" report cut.jsonl -o run.html
	[[ $output == "wakelat: cut.jsonl: line 3 is cut short and is left out" ]]
	look 'seen.head = texts("#runs")[0]'
	check '.[0].head | test("2 s in 2 reports.*line 3 is cut short")'
}
