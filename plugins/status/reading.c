/* SPDX-License-Identifier: GPL-2.0-only */
#include "status/reading.h"

/* It takes as long as a hundred packets, and a monitor may ask many times a second. */
static uint32_t count_muted(const SwWeights *weights, bool exact)
{
    static _Atomic SwTime counted_at;
    static _Atomic uint32_t muted;

    if (exact || weights->now - counted_at >= SW_SECOND) {
        counted_at = weights->now;
        muted = sw_weights_count_muted(weights);
    }
    return muted;
}

static void read_triage(SwReading *reading, const SwTriageShared *triage, bool exact)
{
    reading->triage.rules = triage->compiler.rules;
    reading->triage.blind = triage->compiler.blind;
    reading->triage.muted = count_muted(&triage->weights, exact);
    reading->triage.confirmed = triage->weights.confirmed;
    reading->triage.promoted = triage->weights.promoted;
}

SwReading sw_reading_of(SwRuntime *runtime, bool exact)
{
    const SwStats stats = sw_board_read(&runtime->board);
    SwReading reading = { .counts = stats.counts, .gauges = stats.gauges };

    if (runtime->shared.disk)
        reading.disk = sw_disk_stats(runtime->shared.disk);
    if (runtime->shared.triage)
        read_triage(&reading, runtime->shared.triage, exact);
    if (reading.gauges.limit == SW_NO_LIMIT)
        reading.gauges.limit = 0;
    if (runtime->shared.archive)
        reading.archive = sw_archive_stats(runtime->shared.archive);
    if (runtime->shared.outbox)
        reading.outbox = sw_outbox_stats(runtime->shared.outbox);

    const SwTime watermark =
        SW_MIN(stats.gauges.watermark,
               reading.disk.leftovers.files > 0 ? reading.disk.leftovers.earliest : SW_NEVER);
    reading.gauges.watermark = watermark == SW_NEVER ? 0 : watermark / SW_SECOND;
    return reading;
}
