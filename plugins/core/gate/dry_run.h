/* SPDX-License-Identifier: GPL-2.0-only */
/* Stands in for the backlog in a dry run: every packet is inspected, and a model is charged. */
#ifndef SW_DRY_RUN_H
#define SW_DRY_RUN_H

#include "core/gate/deliver.h"

void sw_dry_run_deliver(SwGate *gate, const SwArrival *arrival, const SwVerdict *verdict);

/* The model runs on packet time: by the clock, an engine that falls behind is merely busy. */
bool sw_dry_run_is_due(SwGate *gate);

/* Fills in the gate's load, from the engine's time in seconds. */
void sw_dry_run_measure(SwGate *gate, const double busy[SW_FATES]);

#endif
