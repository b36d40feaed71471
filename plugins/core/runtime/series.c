/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/runtime/series.h"

#define FALL_SECONDS  10
#define LEAST_HISTORY 4 /* seconds */
#define QUIET_SECONDS 10

static const struct {
    const char *name;
    double factor;
    double margin; /* below which a ratio means little */
} kinds[SW_SERIES_KINDS] = {
    { "packets", 1.5, 200 },
    { "bytes", 1.5, 250000 },
    { "flows", 2, 100 },
    /* It also follows the machine's speed, and a backlog that drains. */
    { "engine_time_us", 3, 100000 },
};

const char *sw_series_name(SwSeriesKind kind)
{
    return kinds[kind].name;
}

typedef struct {
    double least;
    double most;
    double mean;
} Span;

static Span span_of(const SwSeries *series, SwSeriesKind kind, unsigned ago, unsigned seconds)
{
    Span span = { .least = (double)UINT64_MAX };

    for (unsigned i = ago; i < ago + seconds; i++) {
        const double value = (double)sw_series_at(series, i)->of[kind];

        span = (Span){ SW_MIN(span.least, value), SW_MAX(span.most, value),
                       span.mean + value / seconds };
    }
    return span;
}

static bool exceeds(SwSeriesKind kind, double value, double other)
{
    return value > other * kinds[kind].factor + kinds[kind].margin;
}

static bool look_for(const SwSeries *series, bool rise, SwChange *change)
{
    const unsigned seconds = rise ? SW_RISE_SECONDS : FALL_SECONDS;
    /* The second in which it changed belongs to neither side. */
    const unsigned first = seconds + 1;
    const unsigned length = sw_series_length(series);

    if (length < first + LEAST_HISTORY)
        return false;
    *change = (SwChange){ rise, .seconds = seconds };
    for (SwSeriesKind kind = 0; kind < SW_SERIES_KINDS; kind++) {
        const Span now = span_of(series, kind, 0, seconds);
        bool changed = true;

        for (unsigned ago = first; changed && ago + SW_RISE_SECONDS <= length; ago++) {
            const Span then = span_of(series, kind, ago, SW_RISE_SECONDS);

            changed =
                rise ? exceeds(kind, now.least, then.mean) : exceeds(kind, then.mean, now.most);
        }
        change->kinds |= (unsigned)changed << kind;
        change->after.of[kind] = (uint64_t)now.mean;
        change->before.of[kind] = (uint64_t)span_of(series, kind, first, length - first).mean;
    }
    return change->kinds != 0;
}

bool sw_series_add(SwSeries *series, const SwRates *second, SwChange *change)
{
    /* The silence before the first packet says nothing of the traffic. */
    if (series->count == 0 && second->of[SW_SERIES_PACKETS] == 0)
        return false;
    series->seconds[series->count++ % SW_SERIES_SECONDS] = *second;
    if (series->count < series->quiet_until ||
        !(look_for(series, true, change) || look_for(series, false, change)))
        return false;
    series->quiet_until = series->count + QUIET_SECONDS;
    return true;
}
