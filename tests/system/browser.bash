# Opens a page in headless Chromium. $CHROMIUM names another browser binary.

# in_browser PAGE SCRIPT...: see browser.js.
in_browser() {
	node "$(dirname "${BASH_SOURCE[0]}")/browser.js" "$@" 3>&-
}
