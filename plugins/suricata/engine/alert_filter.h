/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Removes the alerts and anomalies that are Spillway's doing rather than the traffic's. It counts
 * the alerts. Call between detection and the loggers, with the flow locked.
 */
#ifndef SW_ENGINE_ALERT_FILTER_H
#define SW_ENGINE_ALERT_FILTER_H

#include "suricata/engine/flow_state.h"

/* Whatever reached a flush packet in spite of veto.h. */
void sw_filter_alerts_of_flush(Packet *packet);

/*
 * In a hole, the engine takes half a message for a whole one, and negations match; all that was
 * real has been raised by the flush. After a hole, a parser's complaints cannot be trusted.
 */
void sw_filter_alerts_of_hole(Packet *packet, const SwFlowState *state);

#endif
