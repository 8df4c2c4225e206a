// browser.js PAGE SCRIPT...: opens PAGE in headless Chromium and runs SCRIPT in it, as the body of an
// async function that has the helpers below. Keys, the mouse and the theme go through the DevTools
// protocol, so the page gets what it would get from a person.
// Prints {"result": what SCRIPT returned, "errors": the page's errors, "load_ms": until it was drawn}.
// More pairs of PAGE and SCRIPT share the browser, and each prints a line. The PAGE "back" leaves
// the page before it and presses Back.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const PATIENCE_MS = 120000;

// This function's text runs in the page.
function makeHelpers() {
	const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27, " ": 32, PageDown: 34, End: 35, Home: 36,
		ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, F5: 116, "+": 187, "-": 189 };
	const frame = () => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
	const send = (method, params) => new Promise(done => {
		window.answered = done;
		window.askDriver(JSON.stringify({ method, params }));
	});
	const all = (what, within = document) => [...within.querySelectorAll(what)];
	const mouse = (type, x, y, button = "none") => send("Input.dispatchMouseEvent", { type, x, y, button,
		clickCount: type === "mouseMoved" ? 0 : 1,
		buttons: type === "mouseReleased" ? 0 : { none: 0, left: 1, right: 2 }[button] });
	return {
		all, mouse, frame,
		texts: what => all(what).map(node => node.textContent),
		cells: (rows = "tr.row") => all(rows).map(row => all("td", row).map(cell => cell.textContent)),
		// A node, or a button by its text.
		async click(target) {
			const node = target.nodeType ? target : all("button").find(one => one.textContent === target);
			node.scrollIntoView({ block: "center", inline: "nearest" });
			const box = node.getBoundingClientRect();
			for (const type of ["mousePressed", "mouseReleased"])
				await mouse(type, box.left + box.width / 2, box.top + box.height / 2, "left");
		},
		// As "Tab" or "Shift+ArrowRight".
		async press(...keys) {
			for (const name of keys) {
				const key = name.replace("Shift+", ""), text = key === "Enter" ? "\r" : key.length === 1 ? key : "";
				const params = { key, modifiers: key === name ? 0 : 8,
					windowsVirtualKeyCode: KEY_CODES[key] || key.toUpperCase().charCodeAt(0) };
				await send("Input.dispatchKeyEvent", { type: text ? "keyDown" : "rawKeyDown", text, ...params });
				await send("Input.dispatchKeyEvent", { type: "keyUp", ...params });
			}
		},
		theme: value => send("Emulation.setEmulatedMedia",
			{ features: [{ name: "prefers-color-scheme", value }] }).then(frame),
		resize: (width, height) => send("Emulation.setDeviceMetricsOverride",
			{ width, height, deviceScaleFactor: 1, mobile: false }).then(frame),
		screenshot: file => frame().then(() => send("screenshot", { file })),
		async until(condition) {
			for (const end = performance.now() + 10000; !condition(); await frame())
				if (performance.now() > end)
					throw new Error(`gave up waiting for ${condition}`);
		},
	};
}

function startBrowser(home) {
	const flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--disable-smooth-scrolling",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", `--user-data-dir=${home}/profile`,
		...(process.getuid() ? [] : ["--no-sandbox"])];
	return spawn(process.env.CHROMIUM || "chromium", [...flags, "about:blank"],
		{ stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"], env: { ...process.env, HOME: home } });
}

// Messages are JSON, each ended by a NUL. Returns a function that sends one and gives its answer.
function connect(browser, onEvent) {
	const waiting = new Map();
	let unread = "", lastId = 0;
	browser.stdio[4].setEncoding("utf8").on("data", text => {
		const messages = (unread + text).split("\0");
		unread = messages.pop();
		for (const message of messages.map(JSON.parse))
			(waiting.get(message.id) || onEvent)(message);
	});
	return (method, params, sessionId) => new Promise((resolve, reject) => {
		waiting.set(++lastId, ({ result, error }) =>
			error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result));
		browser.stdio[3].write(JSON.stringify({ id: lastId, method, params, sessionId }) + "\0");
	});
}

async function openTab(browser, listeners) {
	const send = connect(browser, ({ method, params }) => listeners[method]?.(params));
	const { targetId } = await send("Target.createTarget", { url: "about:blank" });
	const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
	return (method, params) => send(method, params, sessionId);
}

async function visit(tab, listeners, page, script) {
	const errors = [];
	const noteError = ({ exception, text }) => errors.push(exception?.description || text);
	const evaluate = async expression => {
		const answer = await tab("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
		if (answer.exceptionDetails)
			noteError(answer.exceptionDetails);
		return answer.result.value;
	};
	listeners["Runtime.exceptionThrown"] = ({ exceptionDetails }) => noteError(exceptionDetails);
	listeners["Page.javascriptDialogOpening"] = ({ message }) => {
		errors.push(`a dialog: ${message}`);
		tab("Page.handleJavaScriptDialog", { accept: true });
	};
	listeners["Runtime.bindingCalled"] = async ({ payload }) => {
		const { method, params } = JSON.parse(payload);
		if (method === "screenshot")
			fs.writeFileSync(params.file, (await tab("Page.captureScreenshot")).data, "base64");
		else
			await tab(method, params);
		await tab("Runtime.evaluate", { expression: "answered()" }).catch(() => {});
	};
	const load = (method, params) => new Promise(loaded => {
		listeners["Page.loadEventFired"] = loaded;
		tab(method, params);
	});
	await tab("Emulation.setDeviceMetricsOverride", { width: 1300, height: 1200, deviceScaleFactor: 1, mobile: false });
	await load("Page.navigate", { url: page === "back" ? "about:blank" : pathToFileURL(page).href });
	if (page === "back") {
		const { currentIndex, entries } = await tab("Page.getNavigationHistory");
		await load("Page.navigateToHistoryEntry", { entryId: entries[currentIndex - 1].id });
	}
	const load_ms = await evaluate(`document.querySelectorAll("canvas").forEach(canvas =>
		canvas.getContext("2d").getImageData(0, 0, 1, 1)), Math.round(performance.now() + 0 * document.body.offsetHeight)`);
	const result = await evaluate(`(async ({ all, texts, cells, click, press, mouse, theme, resize, screenshot, frame, until }) =>
		{ ${script}\n})((${makeHelpers})())`);
	return { result, errors, load_ms };
}

async function visitAll(browser, words) {
	const listeners = {}, tab = await openTab(browser, listeners);
	await tab("Page.enable");
	await tab("Runtime.enable");
	await tab("Runtime.addBinding", { name: "askDriver" });
	while (words.length)
		console.log(JSON.stringify(await visit(tab, listeners, ...words.splice(0, 2))));
}

function main(words) {
	const home = fs.mkdtempSync(path.join(os.tmpdir(), "wakelat-browser-")), browser = startBrowser(home);
	const timer = setTimeout(() => browser.kill("SIGKILL"), PATIENCE_MS);
	process.exitCode = 1;
	browser.on("close", () => {
		clearTimeout(timer);
		fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
	});
	// Chromium ends when its pipe is closed.
	visitAll(browser, words).then(() => process.exitCode = 0, console.error).finally(() => browser.stdio[3].end());
}

main(process.argv.slice(2));
