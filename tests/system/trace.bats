#!/usr/bin/env bats
# Perfetto reads a made-up trace as it was meant.
# bats file_tags=host-only,any-load,self-contained

load helpers
load perfetto

@test "Perfetto finds the states, wakers, interrupts, names, waits and losses that were written" {
	needs_perfetto
	local victim='a \x1b[2J\xff"<b>\x5c'
	"$PROGRAMS/make_trace" >"$TMP/trace"
	query "$TMP/trace" "$IMPORT_ERRORS" \
		"select 'runnable', t.name, state, sum(dur), count(*), w.name from thread_state s join thread t using (utid)
			left join thread w on w.utid = s.waker_utid where state like 'R' or state = 'R+' group by 2, 3, 6" \
		"select 'ran', name, sum(dur) from sched join thread using (utid) where cpu = 0 group by 2" \
		"select 'process', pid, name from process" \
		"select 'slice', s.name, dur, coalesce(thread.name, track.name) from slice s join track on track.id = track_id
			left join thread_track t on t.id = track_id left join thread using (utid)" \
		"select 'argument', key, display_value from slice join args using (arg_set_id) where name like 'wait:%'" \
		"select 'loss', idx from stats where name = 'ftrace_cpu_has_data_loss' and value > 0" \
		"select 'time', abs_time_str(1000000000000)" >"$OUT"
	has_no_import_error
	has_row runnable "$victim" R 200000000 1 hog
	has_row runnable hog R+ 1000000 1 ''
	has_row runnable ping R 15000000 5000 pong
	has_row runnable pong R 15000000 5000 ping
	has_row ran '(not seen)' 40000000
	has_row process 10 'hog (batch\x0a.service)'
	has_row process 20 'my server'
	has_row slice 'wait: contention' 200000000 "$victim"
	has_row slice "$victim (21) waited 200ms: contention, behind hog (10)" 0 'Long waits'
	has_row slice 'IRQ (eth\xff)' 1000000 'Irq Cpu 0'
	has_row slice NET_RX 2000000 'SoftIrq Cpu 0'
	has_row slice 'lost: 7 switches on CPU 0' 0 'Lost events'
	has_row argument 'debug.behind[0].workload' 'batch\x0a.service'
	has_row argument debug.cause_ns.contention 200000000
	has_row loss 0
	has_row time 2027-01-15T08:00:00.000000000
}
