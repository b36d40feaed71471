/* SPDX-License-Identifier: GPL-2.0-only */
/* Snort's side of an instance: it takes batches of packets, and gives a verdict on each. */
#ifndef SW_DAQ_CONSUMER_H
#define SW_DAQ_CONSUMER_H

#include "daq/instance.h"

/*
 * It never reports a timeout while there is a backlog, since Snort would then age its flows. It
 * reports an interruption only once no packet is left between the gate and Snort, which may stop.
 */
unsigned sw_consumer_receive(SwDaqInstance *instance, unsigned most, const DAQ_Msg_t *batch[],
                             DAQ_RecvStatus *status);

void sw_consumer_finalize(SwDaqInstance *instance, const DAQ_Msg_t *message, DAQ_Verdict verdict);

/* Any thread may call it. */
void sw_consumer_interrupt(SwDaqInstance *instance);

/* Under the lock: takes back the messages that were finalized. */
void sw_consumer_collect(SwDaqInstance *instance);

#endif
