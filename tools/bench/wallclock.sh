#!/bin/bash
# libwakelat's wall clock beside clock_gettime() and time().
set -euo pipefail
exec "$(dirname "$0")/../../build/bench/wallclock"
