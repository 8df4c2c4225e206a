/* Waiting for BPF programs that are still running on other CPUs. */
#pragma once

/* Returns 0 once every program that was running at the call has ended; or a negative errno. */
int wait_for_running_programs(void);
