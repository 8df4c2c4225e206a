# Alert rules for `wakelat serve`. The thresholds suit a service that answers in milliseconds:
# set them from your own latency budget.
groups:
  - name: wakelat
    rules:
      - alert: WakelatLongWaits
        # A program that is seldom woken has too few waits for a percentile to mean anything.
        expr: >
          histogram_quantile(0.99,
            sum by (instance, comm, le) (rate(wakelat_wait_seconds_bucket[5m]))) > 0.01
          and sum by (instance, comm) (rate(wakelat_wait_seconds_count[5m])) > 10
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            One in 100 waits of {{ $labels.comm }} for a CPU on {{ $labels.instance }} is longer
            than {{ $value | humanizeDuration }}
          description: Run `wakelat why --comm NAME` there to see who holds the CPU.

      - alert: WakelatStarved
        expr: >
          sum by (instance, comm) (rate(wakelat_wait_seconds_sum[5m]))
          / sum by (instance, comm)
            (rate(wakelat_wait_seconds_sum[5m]) + rate(wakelat_run_seconds_total[5m])) > 0.5
          and sum by (instance, comm) (rate(wakelat_wait_seconds_sum[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.comm }} on {{ $labels.instance }} waits {{ $value | humanizePercentage }}
            of the time that it wants a CPU
          description: Run `wakelat why --comm NAME` there to tell contention from a CPU quota.

      - alert: WakelatDroppingWaits
        expr: rate(wakelat_dropped_waits_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: wakelat on {{ $labels.instance }} has no room for some waits
          description: Its histograms are incomplete. Raise --size, or use fewer --keys.

      - alert: WakelatSeriesLimit
        expr: wakelat_series >= wakelat_series_limit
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
