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
              description: Run `wakelat why -d 10 --comm 'db'` on slow.

  - interval: 1m
    input_series:
      - {series: 'wakelat_wait_seconds_sum{instance="starved",comm="db"}', values: 0+45x30}
      - {series: 'wakelat_run_seconds_total{instance="starved",comm="db"}', values: 0+15x30}
      - {series: 'wakelat_wait_seconds_sum{instance="by-cgroup",cgroup="/it''s"}', values: 0+45x30}
      - {series: 'wakelat_run_seconds_total{instance="by-cgroup",cgroup="/it''s"}', values: 0+15x30}
      - {series: 'wakelat_wait_seconds_sum{instance="no-keys"}', values: 0+45x30}
      - {series: 'wakelat_run_seconds_total{instance="no-keys"}', values: 0+15x30}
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
              description: Run `wakelat why -d 10 --comm 'db'` on starved.
          - exp_labels: {instance: by-cgroup, cgroup: "/it's", severity: warning}
            exp_annotations:
              summary: /it's on by-cgroup waits 75% of the time that it wants a CPU
              description: Run `wakelat why -d 10 -c '/it'\''s'` on by-cgroup.
          - exp_labels: {instance: no-keys, severity: warning}
            exp_annotations:
              summary: The work on no-keys waits 75% of the time that it wants a CPU
              description: Run `wakelat why -d 10` on no-keys.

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

  # Seconds in each minute.
  - interval: 1m
    input_series:
      # A batch job with four busy threads shares a CPU with a pod.
      - {series: 'wakelat_workload_run_seconds_total{instance="batch",workload="shop/db-0/pg",namespace="shop",pod="db-0",container="pg"}', values: 0+30x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="batch",workload="shop/db-0/pg",namespace="shop",pod="db-0",container="pg",cause="contention"}', values: 0+30x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="batch",workload="shop/db-0/pg",namespace="shop",pod="db-0",container="pg",culprit_workload="etl.service"}', values: 0+27x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="batch",workload="shop/db-0/pg",namespace="shop",pod="db-0",container="pg",culprit_workload="cron"}', values: 0+3x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="batch",workload="etl.service"}', values: 0+30x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="batch",workload="etl.service",cause="contention"}', values: 0+210x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="batch",workload="etl.service",culprit_workload="etl.service"}', values: 0+90x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="batch",workload="etl.service",culprit_workload="shop/db-0/pg"}', values: 0+120x30}
      - {series: 'wakelat_wait_seconds_sum{instance="batch",comm="etl"}', values: 0+210x30}
      - {series: 'wakelat_run_seconds_total{instance="batch",comm="etl"}', values: 0+30x30}
      # A hog of one thread, which waits behind its victim too.
      - {series: 'wakelat_workload_run_seconds_total{instance="hog",workload="web.service"}', values: 0+20x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="hog",workload="web.service",cause="contention"}', values: 0+20x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="hog",workload="web.service",culprit_workload="gzip"}', values: 0+20x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="hog",workload="gzip"}', values: 0+40x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="hog",workload="gzip",cause="contention"}', values: 0+20x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="hog",workload="gzip",culprit_workload="web.service"}', values: 0+20x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="hog",workload="kworker/1:0"}', values: 0+1x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="hog",workload="kworker/1:0",cause="contention"}', values: 0+9x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="hog",workload="kworker/1:0",culprit_workload="gzip"}', values: 0+9x30}
      # Its threads queue behind each other whenever the hog lets them run.
      - {series: 'wakelat_workload_run_seconds_total{instance="pool",workload="web.service"}', values: 0+6x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="pool",workload="web.service",cause="contention"}', values: 0+114x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="pool",workload="web.service",culprit_workload="web.service"}', values: 0+12x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="pool",workload="web.service",culprit_workload="gzip"}', values: 0+102x30}
      # It never runs, and no culprit is large enough for a series.
      - {series: 'wakelat_workload_run_seconds_total{instance="crowd",workload="api",container="api"}', values: 0+0x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="crowd",workload="api",container="api",cause="contention"}', values: 0+60x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="crowd",workload="api",container="api",culprit_workload="other"}', values: 0+60x30}
      # Too small a share, and too little time.
      - {series: 'wakelat_workload_run_seconds_total{instance="calm",workload="web.service"}', values: 0+50x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="calm",workload="web.service",cause="contention"}', values: 0+5x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="calm",workload="web.service",culprit_workload="gzip"}', values: 0+5x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="calm",workload="cron"}', values: 0+0.1x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="calm",workload="cron",cause="contention"}', values: 0+1x30}
      - {series: 'wakelat_workload_behind_seconds_total{instance="calm",workload="cron",culprit_workload="gzip"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: WakelatNeighbour, exp_alerts: []}
      - {eval_time: 20m, alertname: WakelatStarved, exp_alerts: []}
      - {eval_time: 20m, alertname: WakelatThrottled, exp_alerts: []}
      - eval_time: 20m
        alertname: WakelatNeighbour
        exp_alerts:
          - exp_labels: {instance: batch, workload: shop/db-0/pg, namespace: shop, pod: db-0, container: pg,
                         cause: contention, severity: warning}
            exp_annotations:
              summary: shop/db-0/pg on batch loses 50% of the time that it wants a CPU to neighbours, above all to etl.service
              description: Run `wakelat why -d 10 --pod 'shop/db-0'` on batch.
              advice: &move Move or limit the neighbour, or give the victim more CPU weight or a larger request.
          - exp_labels: {instance: hog, workload: web.service, cause: contention, severity: warning}
            exp_annotations:
              summary: web.service on hog loses 50% of the time that it wants a CPU to neighbours, above all to gzip
              description: Run `wakelat why -d 10 --workload 'web.service'` on hog.
              advice: *move
          - exp_labels: {instance: pool, workload: web.service, cause: contention, severity: warning}
            exp_annotations:
              summary: web.service on pool loses 85% of the time that it wants a CPU to neighbours, above all to gzip
              description: Run `wakelat why -d 10 --workload 'web.service'` on pool.
              advice: *move
          - exp_labels: {instance: crowd, workload: api, container: api, cause: contention, severity: warning}
            exp_annotations:
              summary: api on crowd loses 100% of the time that it wants a CPU to neighbours, above all to many small ones
              description: Run `wakelat why -d 10 --workload 'api'` on crowd.
              advice: *move

  - interval: 1m
    input_series:
      - {series: 'wakelat_workload_run_seconds_total{instance="throttled",workload="db"}', values: 0+15x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="throttled",workload="db",cause="throttled"}', values: 0+45x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="interrupts",workload="db"}', values: 0+15x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="interrupts",workload="db",cause="interrupts"}', values: 0+45x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="steal",workload="db"}', values: 0+15x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="steal",workload="db",cause="steal"}', values: 0+45x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="budget",workload="db"}', values: 0+15x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="budget",workload="db",cause="budget"}', values: 0+45x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="idle",workload="db"}', values: 0+15x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="idle",workload="db",cause="idle"}', values: 0+45x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="unknown",workload="db"}', values: 0+15x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="unknown",workload="db",cause="unknown"}', values: 0+45x30}
      - {series: 'wakelat_workload_run_seconds_total{instance="calm",workload="db"}', values: 0+54x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="calm",workload="db",cause="throttled"}', values: 0+1x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="calm",workload="db",cause="interrupts"}', values: 0+1x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="calm",workload="db",cause="steal"}', values: 0+1x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="calm",workload="db",cause="budget"}', values: 0+1x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="calm",workload="db",cause="idle"}', values: 0+1x30}
      - {series: 'wakelat_workload_wait_seconds_total{instance="calm",workload="db",cause="unknown"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: WakelatNeighbour, exp_alerts: []}
      - eval_time: 20m
        alertname: WakelatThrottled
        exp_alerts:
          - exp_labels: {instance: throttled, workload: db, cause: throttled, severity: warning}
            exp_annotations:
              summary: db on throttled loses 75% of the time that it wants a CPU to a CPU quota
              description: Run `wakelat why -d 10 --workload 'db'` on throttled.
              advice: Raise the limit. `why` names the cgroup that has it, who uses it up, and a quota that would do.
      - eval_time: 20m
        alertname: WakelatInterrupts
        exp_alerts:
          - exp_labels: {instance: interrupts, workload: db, cause: interrupts, severity: warning}
            exp_annotations:
              summary: db on interrupts loses 75% of the time that it wants a CPU to interrupt handlers
              description: Run `wakelat why -d 10 --workload 'db'` on interrupts.
              advice: Steer the interrupts, or the workload, to other CPUs. `why` names their source.
      - eval_time: 20m
        alertname: WakelatSteal
        exp_alerts:
          - exp_labels: {instance: steal, workload: db, cause: steal, severity: warning}
            exp_annotations:
              summary: db on steal loses 75% of the time that it wants a CPU to the hypervisor
              description: Run `wakelat why -d 10 --workload 'db'` on steal.
              advice: Move the virtual machine, or give it dedicated CPUs.
      - eval_time: 20m
        alertname: WakelatBudget
        exp_alerts:
          - exp_labels: {instance: budget, workload: db, cause: budget, severity: warning}
            exp_annotations:
              summary: db on budget loses 75% of the time that it wants a CPU to its real-time or deadline budget
              description: Run `wakelat why -d 10 --workload 'db'` on budget.
              advice: Raise its runtime or the real-time limit, or find the thread that no longer sleeps.
      - eval_time: 20m
        alertname: WakelatIdleExit
        exp_alerts:
          - exp_labels: {instance: idle, workload: db, cause: idle, severity: info}
            exp_annotations:
              summary: db on idle loses 75% of the time that it wants a CPU to idle CPUs that are slow to wake
              description: Run `wakelat why -d 10 --workload 'db'` on idle.
              advice: Limit the CPUs' idle states, or try `wakelat govern`.
      - eval_time: 20m
        alertname: WakelatUnknownCause
        exp_alerts:
          - exp_labels: {instance: unknown, workload: db, cause: unknown, severity: info}
            exp_annotations:
              summary: db on unknown loses 75% of the time that it wants a CPU to waits whose cause was not seen
              description: Run `wakelat why -d 10 --workload 'db'` on unknown.
              advice: A narrower selection sees more, and `why` says what this kernel hides.

  - interval: 1m
    input_series:
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="slowed",workload="shop.service",le="0.001048576"}', values: 0+6000x60 360000+0x30}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="slowed",workload="shop.service",le="0.067108864"}', values: 0+6000x60 360000+0x30}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="slowed",workload="shop.service",le="0.134217728"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="slowed",workload="shop.service",le="+Inf"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_seconds_count{job="w",instance="slowed",workload="shop.service"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_part_seconds_total{job="w",instance="slowed",workload="shop.service",part="work"}', values: 0+3x90}
      - {series: 'wakelat_workload_request_part_seconds_total{job="w",instance="slowed",workload="shop.service",part="backend"}', values: 0+0x60 0+600x30}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="always-slow",workload="shop.service",le="0.001048576"}', values: 0+0x90}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="always-slow",workload="shop.service",le="0.067108864"}', values: 0+0x90}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="always-slow",workload="shop.service",le="0.134217728"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="always-slow",workload="shop.service",le="+Inf"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_seconds_count{job="w",instance="always-slow",workload="shop.service"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_part_seconds_total{job="w",instance="always-slow",workload="shop.service",part="work"}', values: 0+3x90}
      - {series: 'wakelat_workload_request_part_seconds_total{job="w",instance="always-slow",workload="shop.service",part="backend"}', values: 0+600x90}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="well",workload="shop.service",le="0.001048576"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="well",workload="shop.service",le="0.067108864"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="well",workload="shop.service",le="0.134217728"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_seconds_bucket{job="w",instance="well",workload="shop.service",le="+Inf"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_seconds_count{job="w",instance="well",workload="shop.service"}', values: 0+6000x90}
      - {series: 'wakelat_workload_request_part_seconds_total{job="w",instance="well",workload="shop.service",part="work"}', values: 0+3x90}
      - {series: 'wakelat_workload_request_part_seconds_total{job="w",instance="well",workload="shop.service",part="backend"}', values: 0+0x90}
    alert_rule_test:
      - {eval_time: 60m, alertname: WakelatSlower, exp_alerts: []}
      - eval_time: 85m
        alertname: WakelatSlower
        exp_alerts:
          - exp_labels: {job: w, instance: slowed, workload: shop.service, severity: warning}
            exp_annotations:
              summary: One in 100 requests of shop.service on slowed takes over 133.5ms, which is more than four times the usual. The leading part is backend
              description: Run `wakelat why -d 10 --workload 'shop.service'` on slowed.
              advice: Add `--since 30m` in place of `-d 10` if it is over by then.

  - interval: 30s
    input_series:
      - {series: 'wakelat_workload_oldest_request_seconds{instance="hung",workload="shop.service"}', values: 0+0x40 30+30x20}
      - {series: 'wakelat_workload_request_seconds_count{instance="hung",workload="shop.service"}', values: 0+3000x40 120001+1x20}
      - {series: 'wakelat_workload_oldest_request_seconds{instance="one-long-job",workload="shop.service"}', values: 0+0x40 30+30x20}
      - {series: 'wakelat_workload_request_seconds_count{instance="one-long-job",workload="shop.service"}', values: 0+3000x61}
      - {series: 'wakelat_workload_oldest_request_seconds{instance="idle",workload="shop.service"}', values: 0+0x61}
      - {series: 'wakelat_workload_request_seconds_count{instance="idle",workload="shop.service"}', values: 5+0x61}
    alert_rule_test:
      - eval_time: 25m
        alertname: WakelatUnanswered
        exp_alerts:
          - exp_labels: {instance: hung, workload: shop.service, severity: critical}
            exp_annotations:
              summary: shop.service on hung has stopped answering. Its oldest request has waited for 5m 0s
              description: Run `wakelat why -d 10 --workload 'shop.service'` on hung.
              advice: "`why` says what its threads are in, and who holds that if it can be seen."
