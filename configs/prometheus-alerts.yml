# Alarm rules for `spillway exporter`, or for the output of `spillway status --prometheus`.
# Keep them in place of an alarm on capture.kernel_drops, which stays at zero while Spillway sheds.
groups:
  - name: spillway
    rules:
      - alert: SpillwayDown
        expr: >-
          spillway_up == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Suricata does not answer, or runs without Spillway
      - alert: SpillwayBlind
        expr: >-
          spillway_figures_age_seconds > 5 or spillway_interfaces_down > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A capture thread is stuck, or an interface is down
      - alert: SpillwayCaptureDrops
        expr: >-
          increase(spillway_capture_drops_total[10m])
          > 0.001 * increase(spillway_packets_seen_total[10m])
        labels: { severity: critical }
        annotations:
          summary: The kernel or card drops packets before Spillway sees them
      - alert: SpillwayMemcapDrops
        expr: >-
          increase(spillway_engine_memcap_drops_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: Suricata drops data at a memcap; raise it
      - alert: SpillwayLosingPackets
        expr: >-
          increase(spillway_packets_lost_total[10m]) > 0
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
        expr: >-
          rate(spillway_reason_overload_total[5m]) > 0 and spillway_is_dry_run == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The ends of long flows are not being inspected
      - alert: SpillwaySpoolFilling
        expr: >-
          spillway_spool_disk_used / (spillway_spool_disk_size > 0) > 0.8
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The spool has used four fifths of spool.max-size
      - alert: SpillwayAlertsAreLate
        expr: >-
          spillway_oldest_seconds > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Packets wait over a minute for inspection
      - alert: SpillwayReplayDue
        expr: >-
          spillway_spool_leftover_packets > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: An earlier run left packets uninspected; run spillway replay
      - alert: SpillwayNoTraffic
        expr: >-
          spillway_silence_seconds > 300
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: No packet has come for five minutes
      - alert: SpillwayDegraded
        expr: >-
          spillway_problems > 0 or spillway_passing == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A setting or a disk is unusable, a replay is due, or a pass was never resumed
