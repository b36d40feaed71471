%YAML 1.1
---
# Inspect only the start of each flow, overloaded or not, so that the same traffic always gives the
# same alerts. `spillway tune` shows what each cutoff costs on a capture of your own.
#
# Copy what follows to the end of suricata.yaml, or give this file with --include.
plugins.spillway: /usr/local/lib/suricata/spillway.so
spillway:
  mode: cutoff
  # Payload, both directions together.
  cutoff: 64kb
  classes:
    # After its handshake, there is nothing in it for rules to read.
    - name: encrypted
      filter: port 443 or tcp port 22
      cutoff: 16kb
    # Attachments come late in a session.
    - name: mail
      filter: tcp port 25 or tcp port 587
      cutoff: none
