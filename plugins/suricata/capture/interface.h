/* SPDX-License-Identifier: GPL-2.0-only */
/* One entry of the `af-packet:` section, read as af-packet reads it. */
#ifndef SW_INTERFACE_H
#define SW_INTERFACE_H

#include "suricata/engine/api.h"

#include "afpacket/port.h"

typedef struct {
    SwPort port; /* first, so that its callback can find the rest */
    LiveDevice *device;
    unsigned workers;
    /* With `checksum-checks: auto`, the first packets decide. */
    atomic_bool sampling;
    atomic_bool ignore_checksums;
    _Atomic uint64_t sampled;
} SwInterface;

/* Any mistake is fatal. The device must be registered. */
void sw_interface_load(SwInterface *interface, const char *name);

/* Call for each packet, before it is decoded. */
void sw_interface_stamp(SwInterface *interface, Packet *packet);

#endif
