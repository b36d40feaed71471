/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/packet/frame.h"

#include <string.h>

#define MAC_ADDRESSES_SIZE 12
#define TPID_8021Q         0x8100

static bool lacks_tag(const SwFrame *frame)
{
    return frame->vlan_tci != 0 && frame->origin.link_type == SW_LINK_ETHERNET &&
           frame->length >= MAC_ADDRESSES_SIZE;
}

uint32_t sw_frame_length(const SwFrame *frame)
{
    return frame->length + (lacks_tag(frame) ? SW_VLAN_TAG_SIZE : 0);
}

void sw_frame_copy(const SwFrame *frame, uint8_t *to, uint32_t length)
{
    const uint16_t type = frame->vlan_tpid != 0 ? frame->vlan_tpid : TPID_8021Q;
    const uint8_t tag[] = { (uint8_t)(type >> 8), (uint8_t)type, (uint8_t)(frame->vlan_tci >> 8),
                            (uint8_t)frame->vlan_tci };
    const uint32_t past_tag = MAC_ADDRESSES_SIZE + sizeof(tag);

    if (!lacks_tag(frame) || length < past_tag) {
        memcpy(to, frame->data, SW_MIN(length, frame->length));
        return;
    }
    memcpy(to, frame->data, MAC_ADDRESSES_SIZE);
    memcpy(to + MAC_ADDRESSES_SIZE, tag, sizeof(tag));
    memcpy(to + past_tag, frame->data + MAC_ADDRESSES_SIZE, length - past_tag);
}
