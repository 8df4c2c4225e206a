#!/bin/bash
# How often `why` is right about a planted incident. ROUNDS runs of each scene; SCENES picks some.
set -euo pipefail
cd "$(dirname "$0")/../.."
read -ra scenes <<<"${SCENES-}"
# Status 1 says that an answer was not right, which is a figure here and no failure.
tests/incidents/run -n "${ROUNDS:-5}" "${scenes[@]}" || (($? == 1))
