#!/bin/bash
# Shares of a victim's waiting time: the truth, ours, and the last runner's. SCENES picks some.
set -euo pipefail
cd "$(dirname "$0")/../.."
read -ra scenes <<<"${SCENES-}"
# Status 1 says that a share was far off, which is a figure here and no failure.
tests/incidents/blame "${scenes[@]}" || (($? == 1))
