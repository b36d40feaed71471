/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Locality buffering (Papadogiannakis 2014, chapter 4): collects packets, and passes them on
 * grouped by their smaller port, so that the engine finds each service's rules in its cache.
 *
 * A flow keeps its order, and no packet stays longer than the delay.
 */
#ifndef SW_LOCALITY_H
#define SW_LOCALITY_H

#include "core/packet/label.h"

typedef struct SwLocality SwLocality;

typedef void SwLocalityOutput(void *context, const SwFrame *frame, const SwLabel *label);

SwLocality *sw_locality_create(SwTime delay, SwLocalityOutput *output, void *context);
void sw_locality_destroy(SwLocality *locality);

void sw_locality_add(SwLocality *locality, const SwFrame *frame, const SwLabel *label, SwTime now);

/* When sw_locality_flush() must next be called; SW_NEVER if nothing waits. */
SwTime sw_locality_due(const SwLocality *locality);

void sw_locality_flush(SwLocality *locality);

#endif
