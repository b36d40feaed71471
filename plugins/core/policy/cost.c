/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/cost.h"

#define SLOW_TO_CONVICT   3
#define SLOW_WINDOW_NS    INT64_C(2000000000)
#define STRIKES_TO_OFFEND 2
#define SUSPICION_SECONDS 60

static void check(SwStopwatch *watch, int64_t now, SwCpuClock *cpu_clock)
{
    watch->checked_at = now;
    watch->cpu_then = cpu_clock();
}

bool sw_stopwatch_start(SwStopwatch *watch, const SwCostlyParams *params, int64_t now,
                        SwCpuClock *cpu_clock)
{
    const bool due = now - watch->checked_at > params->low * 1000 / 4;

    if (due)
        check(watch, now, cpu_clock);
    return due;
}

SwTime sw_stopwatch_excess(SwStopwatch *watch, const SwCostlyParams *params, int64_t start,
                           int64_t end, SwCpuClock *cpu_clock)
{
    if (end - start < params->low * 1000)
        return 0;

    /* Assumes that the thread ran all the time before the packet, so this is a lower bound. */
    const int64_t cpu_at_start = watch->cpu_then + (start - watch->checked_at);
    check(watch, end, cpu_clock);
    const SwTime spent = (watch->cpu_then - cpu_at_start) / 1000;

    watch->seed = sw_rehash(watch->seed, 0);
    const uint64_t spread = (uint64_t)(params->high - params->low) + 1;
    return spent >= params->low + (SwTime)(watch->seed % spread) ? spent : 0;
}

bool sw_stopwatch_convicts(SwStopwatch *watch, const SwCostlyParams *params, uint64_t sender,
                           SwTime spent, int64_t now)
{
    SwSlowPackets *slow = &watch->slow[sw_hash_index(sender, SW_STOPWATCH_SENDERS)];

    if (slow->sender != sender || now - slow->since > SLOW_WINDOW_NS)
        *slow = (SwSlowPackets){ .sender = sender, .since = now };
    return ++slow->count >= SLOW_TO_CONVICT || spent >= params->high;
}

/* A slot packs these, so that it is read and written whole. */
typedef union {
    uint64_t word;
    struct {
        uint16_t tag;
        uint16_t strikes;
        uint32_t second;
    };
} Offender;

static Offender look_up(SwOffenders *offenders, const uint8_t *address, SwTime now,
                        _Atomic uint64_t **slot)
{
    const uint64_t hash = sw_hash(&offenders->key, address, 16);
    const Offender blank = { .tag = (uint16_t)hash, .second = (uint32_t)(now / SW_SECOND) };

    *slot = &offenders->slots[sw_hash_index(hash, SW_OFFENDER_SLOTS)];
    Offender found = { .word = atomic_load_explicit(*slot, memory_order_relaxed) };
    return found.tag == blank.tag && (int32_t)(blank.second - found.second) <= SUSPICION_SECONDS
               ? found
               : blank;
}

void sw_offenders_strike(SwOffenders *offenders, const uint8_t *address, SwTime now)
{
    _Atomic uint64_t *slot;
    Offender offender = look_up(offenders, address, now, &slot);

    offender.second = (uint32_t)(now / SW_SECOND);
    if (offender.strikes < STRIKES_TO_OFFEND)
        offender.strikes++;
    atomic_store_explicit(slot, offender.word, memory_order_relaxed);
    if (offender.strikes == STRIKES_TO_OFFEND)
        atomic_store_explicit(&offenders->anyone_until, now + SUSPICION_SECONDS * SW_SECOND,
                              memory_order_relaxed);
}

bool sw_offenders_include(SwOffenders *offenders, const uint8_t *address, SwTime now)
{
    _Atomic uint64_t *slot;

    return look_up(offenders, address, now, &slot).strikes == STRIKES_TO_OFFEND;
}
