/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Puts a gate into every capture thread, whatever the capture method.
 *
 * A capture loop hands each packet to the slots after its own, and then to the thread's output.
 * It is given a stand-in for those slots, so packets reach the output undecoded, and the output is
 * ours. The real slots run only for the packets that the gate lets through, when it does.
 */
#ifndef SW_PREPROCESSOR_H
#define SW_PREPROCESSOR_H

/* After Suricata has registered its modules, and before it creates its threads. */
void sw_preprocessor_hook(void);

/* After the flows have been freed. */
void sw_preprocessor_free(void);

#endif
