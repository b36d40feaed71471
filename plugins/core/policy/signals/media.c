/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A call's audio and video give way before any other flow. The SIP that sets it up is no tail, but
 * any flow can claim to be SIP, so past its head it has only the share of late suspects.
 */
#include "core/policy/rank.h"

#define MEDIA 745

void sw_signal_media(const SwCase *packet, const SwLimits *limits, SwRank *rank)
{
    if (!limits->triage || packet->opens || packet->bytes < packet->config->min_head)
        return;
    if (packet->flow->content == SW_CONTENT_MEDIA && !(packet->marks & SW_MARK_PRECIOUS)) {
        rank->band = SW_BAND_MEDIA;
        rank->value = MEDIA;
    } else if (packet->flow->content == SW_CONTENT_SIP && limits->room_for_sip) {
        rank->band = SW_BAND_LATE_SUSPECT;
        rank->value = SW_VALUE_NEW_FLOW - 1;
        rank->prompt = true;
    }
}
