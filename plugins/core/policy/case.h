/* SPDX-License-Identifier: GPL-2.0-only */
/* All that modes and signals know of a packet, and the limits that they hold it against. */
#ifndef SW_CASE_H
#define SW_CASE_H

#include "core/policy/config.h"

/* Pressure and value are in thousandths. A packet is dropped once pressure exceeds its value. */
enum {
    SW_VALUE_SURPLUS = 740, /* the lowest */
    SW_VALUE_IGNORED = 750,
    SW_VALUE_SHALLOW_TAIL = 880,
    SW_VALUE_NEW_FLOW = 900, /* the least that one has */
    SW_VALUE_FULL = 1000,
};

/* Kinds of traffic that cost a sender next to nothing. Each has a share of what arrives. */
typedef enum {
    SW_GROUP_ORDINARY,
    SW_GROUP_EMPTY, /* flows that have had no payload */
    SW_GROUP_JUNK,  /* frames in no flow, and segments that do not fit theirs */
    SW_GROUPS,
} SwGroup;

typedef struct {
    uint64_t limit;    /* the mode's, in bytes or packets */
    unsigned pressure; /* the spool's, for room or time */
    unsigned surplus;  /* a bit for each group that is beyond its share */
    bool postpone;     /* heads alone are too much */
    bool room_for_sip; /* in the band that it shares with late suspects */
    bool triage;       /* it is at work, so what it says of flows is current */
} SwLimits;

typedef struct {
    const SwConfig *config;
    const SwClass *traffic_class;
    const SwFlow *flow; /* for a frame in no flow, a blank one */
    const SwPosition *position;
    unsigned marks;
    SwGroup group;
    bool opens;    /* to drop it is to refuse its whole flow */
    bool advances; /* a limit may apply from here */
    bool chatter;  /* its flow has far more packets than its payload explains */
    bool stalled;  /* its flow waits for a disk that does not answer */
    bool suspect;
    unsigned side;  /* whose depth it is judged by */
    uint32_t sent;  /* that depth */
    uint64_t luck;  /* fixed for the flow, and unknown to its senders */
    uint64_t bytes; /* the depth as adaptive limits count it */
    uint64_t depth; /* the same in the mode's unit */
    uint32_t waited_ms;
    uint32_t silent_ms; /* since its flow last sent anything */
} SwCase;

/* A new flow keeps its place for so long, in which its first request should come. */
#define SW_GRACE_MS 500

/* `marks` are the flow's SW_MARK_* bits. */
SwCase sw_case_of(const SwConfig *config, const SwFlow *flow, unsigned marks,
                  const SwPosition *position);

/* Each flow's depth counts for between half and all of itself, so its limit is 1 to 2 times N. */
static inline uint64_t sw_blur(uint64_t depth, uint64_t luck)
{
    return depth * (1024 + (luck & 1023)) / 2048;
}

bool sw_is_past_packet_cutoff(const SwCase *packet);
bool sw_is_past_cutoff(const SwCase *packet);

static inline bool sw_is_high(const SwCase *packet)
{
    return packet->traffic_class->priority == SW_PRIORITY_HIGH;
}

#endif
