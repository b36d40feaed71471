# Alarm rules for the output of `spillway status --prometheus`. While Spillway sheds,
# capture.kernel_drops stays at zero, so an alarm on that alone no longer tells of an overload.
groups:
  - name: spillway
    rules:
      - alert: SpillwayDown
        expr: spillway_up == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Suricata does not answer, or runs without Spillway
      - alert: SpillwayLosingPackets
        expr: increase(spillway_packets_lost_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: Packets were lost to a fault, such as a failing disk
      - alert: SpillwayOutOfRoom
        expr: >-
          (increase(spillway_reason_spool_full_total[10m])
          + increase(spillway_reason_max_delay_total[10m]) > 0) and spillway_is_dry_run == 0
        labels: { severity: critical }
        annotations:
          summary: The overload outlasted the spool, and packets were discarded
      - alert: SpillwayShedding
        expr: rate(spillway_reason_overload_total[5m]) > 0 and spillway_is_dry_run == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The ends of long flows are not being inspected
      - alert: SpillwayAlertsAreLate
        expr: spillway_oldest_seconds > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Packets wait over a minute for inspection
      - alert: SpillwayDegraded
        expr: spillway_problems > 0 or spillway_passing == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A setting or a disk is unusable, a replay is due, or a pass was never resumed
