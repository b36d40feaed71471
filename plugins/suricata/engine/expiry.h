/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps the windows of thresholds, xbits, tags and fragments in packet time under a backlog.
 *
 * Suricata's first flow manager purges those each second by the clock, so a packet that has waited
 * would find its window gone. While packets wait, that manager is made to pass for a second one,
 * which leaves such work alone, and a thread of ours purges up to the watermark instead.
 */
#ifndef SW_ENGINE_EXPIRY_H
#define SW_ENGINE_EXPIRY_H

/* After Suricata has registered its modules. */
void sw_expiry_hook(void);

#endif
