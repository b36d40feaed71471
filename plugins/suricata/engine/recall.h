/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells a gate that has been on standby what Suricata has had of a flow. */
#ifndef SW_ENGINE_RECALL_H
#define SW_ENGINE_RECALL_H

#include "suricata/engine/flow_state.h"

/* False if it has no such flow. `headers` are those of the flow's next packet. */
bool sw_recall(SwEngineId id, const SwFrame *frame, const SwHeaders *headers, SwRecalled *recalled);

/* Keeps that for the flow's recall. Returns whether it was known. */
bool sw_recall_note_costly(SwEngineId id);

#endif
