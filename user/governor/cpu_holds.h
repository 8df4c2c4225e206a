/*
 * Asks single CPUs to poll. That setting outlives a process, so it is recorded: RUN/cpuN.poll
 * exists while the CPU's value is ours, and each holder has a shared lock on it. The last one
 * restores the value. A file that nobody has locked was left by a holder that died.
 */
#pragma once

/* Returns a descriptor or a negative errno: -EBUSY if the CPU has somebody else's setting. */
int cpu_hold_take(const char *run_dir, unsigned int cpu);
void cpu_hold_release(const char *run_dir, unsigned int cpu, int fd);

/* Restores the CPUs whose holders have died. Returns how many, or a negative errno. */
int cpu_holds_restore(const char *run_dir);
