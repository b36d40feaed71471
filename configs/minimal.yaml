%YAML 1.1
---
# All that it takes. Merge this into suricata.yaml, or give it with --include.
#
# It selects `auto` with 256 MB of memory: at once while there is room, the heads of flows first
# under overload, and discarding only when that memory is full.
plugins:
  - /usr/local/lib/suricata/spillway.so
