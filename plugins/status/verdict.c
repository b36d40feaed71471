/* SPDX-License-Identifier: GPL-2.0-only */
#include "status/verdict.h"

#include "core/base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Over the forecast, for its error and for a worse day. */
#define MARGIN 2
/* A quarter of the memory must outlast a slow write, taken to be of half a second. */
#define MEMORY_SECONDS 2

typedef struct {
    char text[32];
} Words;

/* Rounded up, and as a setting may be written. */
static Words size_of(uint64_t bytes)
{
    const bool large = bytes >= 10 * SW_GB;
    Words words;

    (void)snprintf(words.text, sizeof(words.text), "%.0f%s",
                   ceil((double)bytes / (double)(large ? SW_GB : SW_MB)), large ? "gb" : "mb");
    return words;
}

static Words span_of(SwTime time)
{
    const double seconds = sw_seconds(time);
    const double unit = seconds < 120 ? 1 : seconds < 7200 ? 60 : 3600;
    Words words;

    (void)snprintf(words.text, sizeof(words.text), "%.0f %s", ceil(seconds / unit),
                   unit == 1    ? "s"
                   : unit == 60 ? "min"
                                : "h");
    return words;
}

static Words count_of(uint64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    Words words = { "" };

    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            words.text[to++] = ',';
        words.text[to++] = digits[from];
    }
    return words;
}

/* Only all is 100%, and only none is 0%. */
static Words share_of(uint64_t part, uint64_t whole)
{
    const double percent = 100.0 * (double)part / (double)SW_MAX(whole, 1);
    const bool exact = part == 0 || part >= whole;
    Words words;

    (void)snprintf(words.text, sizeof(words.text), "%.*f%%", !exact,
                   exact ? percent : SW_CLAMP(percent, 0.1, 99.9));
    return words;
}

static json_t *today(const SwCounts *counts, SwTime watched)
{
    const uint64_t offered = counts->seen.packets + counts->capture_drops;

    if (counts->capture_drops == 0)
        return json_sprintf("In %s, capture dropped none of %s packets.", span_of(watched).text,
                            count_of(offered).text);
    return json_sprintf("In %s, capture dropped %s of %s packets (%s) at random. While it drops, "
                        "expect to lose at least the same share of alerts.",
                        span_of(watched).text, count_of(counts->capture_drops).text,
                        count_of(offered).text, share_of(counts->capture_drops, offered).text);
}

static json_t *gain(const SwConfig *config, const SwStats *stats)
{
    const SwCounts *counts = &stats->counts;
    const uint64_t offered = counts->seen.packets + counts->capture_drops;

    if (!sw_config_has(config, SW_PAGES))
        return json_sprintf(
            "Mode %s would have discarded %s of the packets that it saw, from the ends of "
            "long flows, and reported each. Mode auto would keep them for later.",
            sw_mode_names[config->mode],
            share_of(counts->would_discard.packets, counts->seen.packets).text);
    if (counts->capture_drops == 0)
        return json_string("None so far, since capture has reported no drop.");
    if (counts->forecast.overflow == 0)
        return json_sprintf(
            "With these settings, every packet would have been inspected instead of %s. "
            "The latest alerts would have come about %s late.",
            share_of(counts->seen.packets, offered).text,
            span_of(stats->gauges.forecast_peak_delay).text);
    return json_sprintf(
        "With these settings, the spool would have run out, and about %s of the packets would "
        "have been discarded. But those would be the ends of long flows, where few alerts "
        "lie, and each would be reported.",
        share_of(SW_MIN(counts->forecast.overflow, offered), offered).text);
}

static json_t *provide(const SwConfig *config, const SwStats *stats)
{
    const SwForecastCounts *forecast = &stats->counts.forecast;
    const SwConfig usual = sw_config_defaults();
    const SwTime delay = MARGIN * stats->gauges.forecast_peak_delay;

    return json_sprintf(
        "The backlog would have reached about %s. To keep all of it, provide "
        "%sspool.memory %s, spool.max-size %s, max-delay %s, and a disk that writes %s "
        "a second.",
        size_of(forecast->peak.bytes).text, config->disk.directory ? "" : "a spool.directory, ",
        size_of(SW_MAX(MEMORY_SECONDS * forecast->peak_rate, usual.spool_memory)).text,
        size_of(SW_MAX(MARGIN * forecast->peak.bytes, SW_GB)).text,
        span_of(SW_MAX(delay, usual.max_delay)).text, size_of(forecast->peak_rate).text);
}

static const char *next_step(const SwCounts *counts)
{
    const SwForecastCounts *forecast = &counts->forecast;

    if (counts->seen.packets == 0)
        return "No packet has come. Check the interface, and what feeds it.";
    if (counts->capture_drops == 0)
        return "Let the dry run cover your busiest hours. If nothing is dropped then, Spillway "
               "would only guard against worse days.";
    if (2 * forecast->waiting.packets > forecast->peak.packets)
        return "That backlog would not have drained yet, so these sizes may grow. If it never "
               "would, add workers or helpers. To use Spillway, remove dry-run and restart.";
    return "To use Spillway, remove dry-run and restart.";
}

json_t *sw_verdict(SwRuntime *runtime)
{
    const SwStats stats = sw_board_read(&runtime->board);
    const SwTime start = sw_board_read_history(&runtime->board).started_at;

    return json_pack("{s:o, s:o, s:o*, s:s}", "today",
                     today(&stats.counts, start > 0 ? sw_clock_steady() - start : 0), "gain",
                     gain(runtime->shared.config, &stats), "provide",
                     stats.counts.capture_drops > 0 ? provide(runtime->shared.config, &stats)
                                                    : NULL,
                     "next", next_step(&stats.counts));
}
