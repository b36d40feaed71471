/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/plugin.h"

#include "core/base/clock.h"
#include "suricata/engine/counters.h"
#include "suricata/engine/memcaps.h"

SwReading sw_counters_read(void)
{
    SwReading reading = sw_reading_of(&sw_plugin.runtime, sw_plugin.offline);

    reading.held_evicted = sw_plugin.held_flows_evicted;
    reading.reloaded = sw_plugin.flows_reloaded;
    reading.alerts_removed = sw_plugin.alerts_removed;
    reading.memcap_drops = sw_memcaps_drops();
    reading.recent_memcap_drops = sw_memcaps_recent_drops(reading.memcap_drops, sw_clock_steady());
    reading.engine_fill = sw_memcaps_fill();
    return reading;
}

/* Suricata asks for counters one by one, in order. They balance, as the first reads for all. */
static const SwReading *current_reading(const char *name)
{
    static SwReading reading;

    if (strcmp(name, "packets.seen") == 0)
        reading = sw_counters_read();
    return &reading;
}

/* A counter's function gets no argument, so each needs its own. */
#define DEFINE_GETTER(id, name, field)                                                             \
    static uint64_t get_##id(void)                                                                 \
    {                                                                                              \
        return (uint64_t)(current_reading(name)->field);                                           \
    }
SW_FOR_EACH_COUNTER(DEFINE_GETTER)

void sw_counters_register(void)
{
#define REGISTER(id, name, field) StatsRegisterGlobalCounter("spillway." name, get_##id);
    SW_FOR_EACH_COUNTER(REGISTER)
}
