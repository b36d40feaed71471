%YAML 1.1
---
# Lose nothing: every packet is inspected, in the order in which it came, however late that is.
# That holds as long as the disk has room and keeps up with the link. Run it with
# --capture-plugin=spillway, so that a stalled worker or a rule load loses nothing either.
#
# Copy what follows to the end of suricata.yaml, or give this file with --include.
plugins.spillway: /usr/local/lib/suricata/spillway.so
spillway:
  mode: page
  max-delay: 24h
  # What is still waiting after this is saved, for `spillway replay`.
  drain-timeout: 45s
  # Quarantine would let other flows overtake a costly one.
  quarantine:
    enabled: no
  spool:
    # It must exist, and the sensor's user must be able to write it. It holds payloads.
    directory: /var/lib/suricata/data/spillway
    max-size: 500gb
    # A quarter of this must outlast the disk's slowest write.
    memory: 1gb
    # For what a stop leaves uninspected. To keep inspected packets too, add an archive.
    retention: 168h
