%YAML 1.1
---
# For a sensor on which no payload may reach a disk. It rides out bursts in memory, and in a longer
# overload gives up the least valuable traffic first.
#
# Copy what follows to the end of suricata.yaml, or give this file with --include.
plugins.spillway: /usr/local/lib/suricata/spillway.so
spillway:
  mode: auto
  # Later than this, an alert is of little use, and its packet only takes up room.
  max-delay: 2m
  spool:
    # Taken at start. It holds about 4 s of an excess of 1 Gbit/s.
    memory: 512mb
  classes:
    # The earliest class that matches wins.
    - name: names
      filter: port 53
      priority: high
    - name: backups
      filter: tcp port 873
      priority: low
