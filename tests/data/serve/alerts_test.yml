# For `promtool test rules`. Each alert has an instance that must fire and one that must not.
rule_files:
  - ../../../packaging/prometheus/alerts.yml
tests:
  - interval: 1m
    input_series:
      - {series: 'wakelat_wait_seconds_bucket{instance="slow",comm="db",le="0.008388608"}', values: 0+0x30}
      - {series: 'wakelat_wait_seconds_bucket{instance="slow",comm="db",le="0.016777216"}', values: 0+6000x30}
      - {series: 'wakelat_wait_seconds_bucket{instance="slow",comm="db",le="+Inf"}', values: 0+6000x30}
      - {series: 'wakelat_wait_seconds_count{instance="slow",comm="db"}', values: 0+6000x30}
      - {series: 'wakelat_wait_seconds_bucket{instance="fast",comm="db",le="0.008388608"}', values: 0+6000x30}
      - {series: 'wakelat_wait_seconds_bucket{instance="fast",comm="db",le="+Inf"}', values: 0+6000x30}
      - {series: 'wakelat_wait_seconds_count{instance="fast",comm="db"}', values: 0+6000x30}
      - {series: 'wakelat_wait_seconds_bucket{instance="seldom",comm="db",le="0.008388608"}', values: 0+0x30}
      - {series: 'wakelat_wait_seconds_bucket{instance="seldom",comm="db",le="0.016777216"}', values: 0+6x30}
      - {series: 'wakelat_wait_seconds_bucket{instance="seldom",comm="db",le="+Inf"}', values: 0+6x30}
      - {series: 'wakelat_wait_seconds_count{instance="seldom",comm="db"}', values: 0+6x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: WakelatLongWaits, exp_alerts: []}
      - eval_time: 20m
        alertname: WakelatLongWaits
        exp_alerts:
          - exp_labels: {instance: slow, comm: db, severity: warning}
            exp_annotations:
              summary: One in 100 waits of db for a CPU on slow is longer than 16.69ms
              description: Run `wakelat why --comm NAME` there to see who holds the CPU.

  - interval: 1m
    input_series:
      - {series: 'wakelat_wait_seconds_sum{instance="starved",comm="db"}', values: 0+45x30}
      - {series: 'wakelat_run_seconds_total{instance="starved",comm="db"}', values: 0+15x30}
      - {series: 'wakelat_wait_seconds_sum{instance="busy",comm="db"}', values: 0+15x30}
      - {series: 'wakelat_run_seconds_total{instance="busy",comm="db"}', values: 0+45x30}
      - {series: 'wakelat_wait_seconds_sum{instance="idle",comm="db"}', values: 0+0.3x30}
      - {series: 'wakelat_run_seconds_total{instance="idle",comm="db"}', values: 0+0.1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: WakelatStarved
        exp_alerts:
          - exp_labels: {instance: starved, comm: db, severity: warning}
            exp_annotations:
              summary: db on starved waits 75% of the time that it wants a CPU
              description: Run `wakelat why --comm NAME` there to tell contention from a CPU quota.

  - interval: 1m
    input_series:
      - {series: 'wakelat_dropped_waits_total{instance="bad"}', values: 0+10x70}
      - {series: 'wakelat_dropped_waits_total{instance="good"}', values: 7+0x70}
      - {series: 'wakelat_series{instance="bad"}', values: 500+0x70}
      - {series: 'wakelat_series{instance="good"}', values: 499+0x70}
      - {series: 'wakelat_series_limit{instance="bad"}', values: 500+0x70}
      - {series: 'wakelat_series_limit{instance="good"}', values: 500+0x70}
      - {series: 'wakelat_group_live{instance="bad",group="db"}', values: 1 1 0+0x68}
      - {series: 'wakelat_group_live{instance="good",group="db"}', values: 1+0x70}
    alert_rule_test:
      - eval_time: 20m
        alertname: WakelatDroppingWaits
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: wakelat on bad has no room for some waits
              description: Its histograms are incomplete. Raise --size, or use fewer --keys.
      - eval_time: 65m
        alertname: WakelatSeriesLimit
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations:
              summary: wakelat on bad files new names under "other"
              description: Raise --max-series, shorten --expire, or select fewer threads.
      - eval_time: 10m
        alertname: WakelatGovernorGone
        exp_alerts:
          - exp_labels: {instance: bad, group: db, severity: warning}
            exp_annotations:
              summary: The governor of db on bad has stopped
              description: Its lease has run out, so the group's threads park. Start it again.
