%YAML 1.1
---
# Loads Spillway. Either add the path below to the `plugins:` list that suricata.yaml already has,
# or leave that file alone and give this one with --include.
#
# It selects `auto` with 256 MB of memory: at once while there is room, the heads of flows first
# under overload, and discarding only when that memory is full.

# A dotted key adds to the list. A second `plugins:` would replace it, and drop your other plugins.
plugins.spillway: /usr/local/lib/suricata/spillway.so
