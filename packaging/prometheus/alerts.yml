# Alert rules for `wakelat serve`. The thresholds suit a service that answers in milliseconds:
# set them from your own latency budget. They work with any --keys.
groups:
  - name: wakelat
    rules:
      # Rates are in seconds a second. A share is of the time that a workload wants a CPU.
      # The kernel's own threads wait behind whoever is busy, and no client feels it.
      - record: workload:wakelat_wait:rate
        expr: >
          rate(wakelat_workload_wait_seconds_total{
            workload!~"other|(kworker|ksoftirqd|migration)(/.*)?|rcu_.*|k(compactd|swapd|damond|hugepaged).*"
          }[5m]) > 0

      - record: workload:wakelat_run:rate
        expr: rate(wakelat_workload_run_seconds_total[5m])

      - record: workload:wakelat_wanted:rate
        expr: sum without (cause) (workload:wakelat_wait:rate) + workload:wakelat_run:rate

      - record: workload:wakelat_wait:share
        expr: workload:wakelat_wait:rate / ignoring (cause) group_left workload:wakelat_wanted:rate

      # Contention from other workloads.
      - record: pair:wakelat_behind_neighbour:rate
        expr: >
          rate(wakelat_workload_behind_seconds_total[5m]) > 0
          unless on (job, instance, workload, culprit_workload)
          label_replace(workload:wakelat_run:rate, "culprit_workload", "$1", "workload", "(.*)")

      # A workload with more busy threads than CPUs waits behind itself, whoever else runs. So do
      # a victim's threads when they are let go together, but for a small part of their wait.
      - record: workload:wakelat_behind_itself:saturated
        expr: >
          sum without (culprit_workload, culprit_namespace, culprit_pod, culprit_container) (
            rate(wakelat_workload_behind_seconds_total[5m])
            unless on (job, instance, workload, culprit_workload) pair:wakelat_behind_neighbour:rate
          ) > 0.05 > 0.5 * workload:wakelat_run:rate
          > ignoring (cause) 0.25 * workload:wakelat_wait:rate{cause="contention"}

      - record: pair:wakelat_behind_neighbour:share
        expr: >
          pair:wakelat_behind_neighbour:rate
          / ignoring (culprit_workload, culprit_namespace, culprit_pod, culprit_container) group_left ()
          (workload:wakelat_wanted:rate unless workload:wakelat_behind_itself:saturated)

      # A hog waits behind its victim too. Of two that delay each other, the one that loses a clearly
      # smaller share is left out: the labels of each pair are swapped to compare them.
      - alert: WakelatNeighbour
        expr: >
          sum without (culprit_workload, culprit_namespace, culprit_pod, culprit_container) (
            pair:wakelat_behind_neighbour:share
            unless on (job, instance, workload, culprit_workload) (
              sum by (job, instance, workload, culprit_workload) (pair:wakelat_behind_neighbour:share)
              < 0.9 * sum by (job, instance, workload, culprit_workload) (
                label_replace(label_replace(label_replace(pair:wakelat_behind_neighbour:share,
                  "victim", "$1", "workload", "(.*)"),
                  "workload", "$1", "culprit_workload", "(.*)"),
                  "culprit_workload", "$1", "victim", "(.*)"))
            )
          ) > 0.2
          and ignoring (cause) workload:wakelat_wait:rate{cause="contention"} > 0.05
        for: 10m
        labels:
          severity: warning
          cause: contention
        annotations:
          # The culprit is looked up, as a label that changes would start the 10 minutes again.
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }}
            of the time that it wants a CPU to neighbours, above all to
            {{ range printf "topk(1, pair:wakelat_behind_neighbour:rate{job=%q,instance=%q,workload=%q})"
            $labels.job $labels.instance $labels.workload | query
            }}{{ if eq .Labels.culprit_workload "other" }}many small ones{{ else
            }}{{ .Labels.culprit_workload }}{{ end }}{{ end }}
          description: &ask_about_workload >-
            Run `wakelat why -d 10
            {{ define "quoted" }}'{{ reReplaceAll "'" "'\\''" . }}'{{ end -}}
            {{ if $labels.pod }}--pod {{ template "quoted" printf "%s/%s" $labels.namespace $labels.pod }}
            {{- else }}--workload {{ template "quoted" $labels.workload }}
            {{- end }}` on {{ $labels.instance }}.
          advice: Move or limit the neighbour, or give the victim more CPU weight or a larger request.

      # Health checks may still get their answers, so a tenth of the usual rate counts as none.
      - alert: WakelatUnanswered
        expr: >
          wakelat_workload_oldest_request_seconds{workload!="other"} > 10
          and rate(wakelat_workload_request_seconds_count[1m])
          <= 0.1 * rate(wakelat_workload_request_seconds_count[1h])
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} has stopped answering. Its oldest request
            has waited for {{ $value | humanizeDuration }}
          description: *ask_about_workload
          advice: "`why` says what its threads are in, and who holds that if it can be seen."

      - record: workload:wakelat_requests:rate
        expr: rate(wakelat_workload_request_seconds_count{workload!="other"}[5m]) > 1

      - record: workload:wakelat_request:p99
        expr: >
          histogram_quantile(0.99, rate(wakelat_workload_request_seconds_bucket[5m]))
          and workload:wakelat_requests:rate

      - record: part:wakelat_request:mean
        expr: >
          rate(wakelat_workload_request_part_seconds_total[5m])
          / ignoring (part) group_left workload:wakelat_requests:rate > 0

      # Its own past is the median of a day, so an incident of some hours does not become usual.
      # A bucket spans a factor of two, hence the four.
      - alert: WakelatSlower
        expr: >
          workload:wakelat_request:p99 > 0.01
          > 4 * quantile_over_time(0.5, workload:wakelat_request:p99[1d])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            One in 100 requests of {{ $labels.workload }} on {{ $labels.instance }} takes over
            {{ $value | humanizeDuration }}, which is more than four times the usual. The leading part is
            {{ range printf "topk(1, part:wakelat_request:mean{job=%q,instance=%q,workload=%q})"
            $labels.job $labels.instance $labels.workload | query }}{{ .Labels.part }}{{ end }}
          description: *ask_about_workload
          advice: Add `--since 30m` in place of `-d 10` if it is over by then.

      - alert: WakelatThrottled
        expr: >
          workload:wakelat_wait:share{cause="throttled"} > 0.1
          and workload:wakelat_wait:rate{cause="throttled"} > 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }}
            of the time that it wants a CPU to a CPU quota
          description: *ask_about_workload
          advice: Raise the limit. `why` names the cgroup that has it, who uses it up, and a quota that would do.

      - alert: WakelatInterrupts
        expr: >
          workload:wakelat_wait:share{cause="interrupts"} > 0.1
          and workload:wakelat_wait:rate{cause="interrupts"} > 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }}
            of the time that it wants a CPU to interrupt handlers
          description: *ask_about_workload
          advice: Steer the interrupts, or the workload, to other CPUs. `why` names their source.

      - alert: WakelatSteal
        expr: >
          workload:wakelat_wait:share{cause="steal"} > 0.1
          and workload:wakelat_wait:rate{cause="steal"} > 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }}
            of the time that it wants a CPU to the hypervisor
          description: *ask_about_workload
          advice: Move the virtual machine, or give it dedicated CPUs.

      # The default real-time limit takes 5% from a thread that never sleeps.
      - alert: WakelatBudget
        expr: >
          workload:wakelat_wait:share{cause="budget"} > 0.02
          and workload:wakelat_wait:rate{cause="budget"} > 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }}
            of the time that it wants a CPU to its real-time or deadline budget
          description: *ask_about_workload
          advice: Raise its runtime or the real-time limit, or find the thread that no longer sleeps.

      # Any program that is woken often has some of the next two.
      - alert: WakelatIdleExit
        expr: >
          workload:wakelat_wait:share{cause="idle"} > 0.5
          and workload:wakelat_wait:rate{cause="idle"} > 0.2
        for: 10m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }}
            of the time that it wants a CPU to idle CPUs that are slow to wake
          description: *ask_about_workload
          advice: Limit the CPUs' idle states, or try `wakelat govern`.

      - alert: WakelatUnknownCause
        expr: >
          workload:wakelat_wait:share{cause="unknown"} > 0.5
          and workload:wakelat_wait:rate{cause="unknown"} > 0.2
        for: 10m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.workload }} on {{ $labels.instance }} loses {{ $value | humanizePercentage }}
            of the time that it wants a CPU to waits whose cause was not seen
          description: *ask_about_workload
          advice: A narrower selection sees more, and `why` says what this kernel hides.

      # The next two go by --keys, and know no cause. They stay silent on a machine whose waits are
      # explained: by an alert above, or by a workload that waits behind itself.
      - record: instance:wakelat_waits:explained
        expr: >
          count by (job, instance) (
            ALERTS{alertname=~"Wakelat(Neighbour|Throttled|Interrupts|Steal|Budget)"}
            or workload:wakelat_behind_itself:saturated)

      - alert: WakelatLongWaits
        # A program that is seldom woken has too few waits for a percentile to mean anything.
        expr: >
          histogram_quantile(0.99, rate(wakelat_wait_seconds_bucket[5m])) > 0.01
          and rate(wakelat_wait_seconds_count[5m]) > 10
          unless on (job, instance) instance:wakelat_waits:explained
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            One in 100 waits of
            {{ or $labels.comm $labels.process $labels.workload $labels.unit $labels.cgroup $labels.pid
            $labels.tid $labels.pod $labels.container "the threads" }}
            for a CPU on {{ $labels.instance }} is longer than {{ $value | humanizeDuration }}
          # With no selector, `why` lists the workloads that have a finding.
          description: &ask_about_keys >-
            Run `wakelat why -d 10
            {{- define "quoted" }}'{{ reReplaceAll "'" "'\\''" . }}'{{ end }}
            {{- if eq (or $labels.comm $labels.process $labels.workload $labels.unit $labels.cgroup
            $labels.pid $labels.tid $labels.pod $labels.container "other") "other" }}
            {{- else if $labels.comm }} --comm {{ template "quoted" $labels.comm }}
            {{- else if $labels.process }} --process {{ template "quoted" $labels.process }}
            {{- else if $labels.workload }} --workload {{ template "quoted" $labels.workload }}
            {{- else if $labels.unit }} --unit {{ template "quoted" $labels.unit }}
            {{- else if $labels.cgroup }} -c {{ template "quoted" $labels.cgroup }}
            {{- else if $labels.pid }} -p {{ $labels.pid }}
            {{- else if $labels.tid }} -t {{ $labels.tid }}
            {{- else if $labels.pod }} --pod {{ template "quoted" $labels.pod }}
            {{- else }} --container {{ template "quoted" $labels.container }}
            {{- end }}` on {{ $labels.instance }}.

      - alert: WakelatStarved
        expr: >
          rate(wakelat_wait_seconds_sum[5m])
          / (rate(wakelat_wait_seconds_sum[5m]) + rate(wakelat_run_seconds_total[5m])) > 0.5
          and rate(wakelat_wait_seconds_sum[5m]) > 0.1
          unless on (job, instance) instance:wakelat_waits:explained
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ or $labels.comm $labels.process $labels.workload $labels.unit $labels.cgroup $labels.pid
            $labels.tid $labels.pod $labels.container "The work" }}
            on {{ $labels.instance }} waits {{ $value | humanizePercentage }} of the time that it wants a CPU
          description: *ask_about_keys

      - alert: WakelatDroppingWaits
        expr: rate(wakelat_dropped_waits_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: wakelat on {{ $labels.instance }} has no room for some waits
          description: Its histograms are incomplete. Raise --size, or use fewer --keys.

      - alert: WakelatSeriesLimit
        expr: wakelat_series >= wakelat_series_limit or wakelat_workloads >= wakelat_series_limit
        for: 1h
        labels:
          severity: info
        annotations:
          summary: wakelat on {{ $labels.instance }} files new names under "other"
          description: Raise --max-series, shorten --expire, or select fewer threads.

      - alert: WakelatGovernorGone
        expr: wakelat_group_live == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The governor of {{ $labels.group }} on {{ $labels.instance }} has stopped
          description: Its lease has run out, so the group's threads park. Start it again.
