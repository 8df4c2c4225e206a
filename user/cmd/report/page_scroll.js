// A table that scrolls sideways under its first column.
"use strict";

// A figure that is partly under that column would read as a smaller one, so all of it is covered.
function coverCutFigures(scroller) {
	const [first, ...others] = scroller.querySelector("tr").cells, { right, width } = first.getBoundingClientRect();
	const cut = others.filter(cell => !cell.className).map(cell => cell.getBoundingClientRect())
		.find(box => box.left < right - 2 && box.right > right);
	scroller.style.setProperty("--fixed", `${width}px`);
	scroller.style.setProperty("--cut", `${cut ? cut.right - right : 0}px`);
}

function followScroll(scroller) {
	scroller.onscroll = () => coverCutFigures(scroller);
	new ResizeObserver(scroller.onscroll).observe(scroller.firstChild);
	// A browser leaves the focus where it is if any part of it is inside the scroller.
	scroller.addEventListener("focusin", ({ target }) => {
		if (target.matches("button:focus-visible"))
			target.parentNode.scrollIntoView({ block: "nearest", inline: "nearest" });
	});
	return scroller;
}
