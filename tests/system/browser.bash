# Opens a report page in headless Chromium. $CHROMIUM names another browser binary.

# in_browser PAGE SCRIPT: runs SCRIPT, the body of a function, once the page has loaded. Prints
# {"result": what it returned, "errors": the page's errors, "load_ms": time until it was drawn}.
in_browser() {
	local work flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
		--disable-background-networking --disable-component-update "--window-size=1300,1200")
	((EUID != 0)) || flags+=(--no-sandbox)
	work=$(mktemp -d)
	{
		sed '/<title>/a<script>var errors = []; onerror = text => errors.push(text); alert = onerror;</script>' "$1"
		cat <<-PROBE
			<script>addEventListener("load", () => {
			const all = (what, within = document) => [...within.querySelectorAll(what)];
			const cells = () => all("tr.row").map(row => all("td", row).map(cell => cell.textContent));
			const click = text => all("button").find(button => button.textContent === text).click();
			all("canvas").forEach(canvas => canvas.getContext("2d").getImageData(0, 0, 1, 1));
			const load_ms = Math.round(performance.now() + 0 * document.body.offsetHeight);
			let result;
			try { result = (() => { $2 })(); } catch (error) { errors.push(String(error)); }
			const json = new TextEncoder().encode(JSON.stringify({ result, errors, load_ms }));
			document.documentElement.textContent = "\nPROBE " + btoa(String.fromCharCode(...json)) + "\n";
			});</script>
		PROBE
	} >"$work/page.html"
	HOME=$work timeout 120 "${CHROMIUM:-chromium}" "${flags[@]}" --user-data-dir="$work/profile" \
		--dump-dom "file://$work/page.html" 2>/dev/null 3>&- | sed -n 's/^PROBE //p' | base64 -d
	rm -rf "$work"
}
