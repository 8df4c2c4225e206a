#!/bin/bash
# `why --since 1d` on a day of 100 services, of which some always had a finding and a stall, beside
# zcat merely unpacking the same files. The least of three rounds each.
set -euo pipefail
cd "$(dirname "$0")/../.."
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

least_ms() {
	local start
	for _ in 1 2 3; do
		start=${EPOCHREALTIME/[.,]/}
		"$@" >/dev/null
		echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
	done | sort -n | head -n 1
}

printf '\n%s\n%9s %8s %8s %8s %8s %8s\n' "A day's history" workloads stored text 'why ms' 'zcat ms' ratio
for workloads in 0 1 5; do
	mkdir "$dir/$workloads"
	build/bench/make_history "$dir/$workloads" $workloads 100
	build/wakelat why --since 1d --history "$dir/$workloads" >"$dir/out"
	((workloads == 0)) || grep -q '8640 stalls' "$dir/out"
	ours=$(least_ms build/wakelat why --since 1d --history "$dir/$workloads")
	peer=$(least_ms zcat "$dir/$workloads"/*)
	printf '%9d %8s %8s %8d %8d %8.2f\n' $workloads "$(du -sh "$dir/$workloads" | cut -f1)" \
		"$(zcat "$dir/$workloads"/* | wc -c | numfmt --to=iec)" "$ours" "$peer" "$((100 * ours / peer))e-2"
done
