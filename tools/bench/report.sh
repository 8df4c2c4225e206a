#!/bin/bash
# An hour of one-second reports of 40 rows: the time to make its page, beside jq merely parsing
# the same file, and the time until Chromium has drawn the page. The least of three rounds each.
# Then the memory that one very long line takes, beside jq's.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=../../tests/system/browser.bash
source tests/system/browser.bash
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

elapsed_ms() {
	local start=${EPOCHREALTIME/[.,]/}
	"$@"
	echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
}

build/tests/make_run 3600 40 >"$dir/hour.jsonl"
for _ in 1 2 3; do
	elapsed_ms build/wakelat report "$dir/hour.jsonl" -o "$dir/hour.html" >>"$dir/report"
	elapsed_ms jq empty "$dir/hour.jsonl" >>"$dir/jq"
	in_browser "$dir/hour.html" '' | jq -e 'select(.errors == []).load_ms' >>"$dir/open"
done
jq -nr --slurpfile report "$dir/report" --slurpfile jq "$dir/jq" --slurpfile open "$dir/open" \
	--arg input "$(du -h "$dir/hour.jsonl" | cut -f1)" --arg page "$(du -h "$dir/hour.html" | cut -f1)" '
	"report: \($input) in \($report | min) ms, \(($report | min) / ($jq | min) * 100 | round / 100) of jq (\($jq | min) ms)",
	"page: \($page), drawn after \($open | min) ms"'

peak_mb() {
	command time -f %M -o "$dir/peak" "$@"
	echo $(($(<"$dir/peak") / 1024))
}

build/tests/make_run 1 160000 >"$dir/line.jsonl"
echo "one line of $(du -h "$dir/line.jsonl" | cut -f1):" \
	"report takes $(peak_mb build/wakelat report "$dir/line.jsonl" -o "$dir/line.html") MB," \
	"jq $(peak_mb jq empty "$dir/line.jsonl") MB"
