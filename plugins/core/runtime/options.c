/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/runtime/options.h"

#include "core/outbox/draft.h"
#include "core/queue/backlog.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define AT(field) offsetof(SwConfig, field)
#define LIVE      true
#define AT_START  false

/* clang-format off */
const SwOption sw_options[] = {
    { "mode",               AT(mode),              { SW_VALUE_CHOICE, .choices = sw_mode_names }, LIVE },
    { "dry-run",            AT(dry_run),           { .kind = SW_VALUE_FLAG }, AT_START },
    { "cutoff",             AT(classes.list[0].cutoff.bytes),   { SW_VALUE_SIZE, .low = 1, .unlimited = "none" }, LIVE },
    { "cutoff-packets",     AT(classes.list[0].cutoff.packets), { SW_VALUE_COUNT, 1, UINT32_MAX, .unlimited = "none" }, LIVE },
    { "cutoff-toserver",    AT(classes.list[0].cutoff.directed[0]), SW_DIRECTED_CUTOFF, LIVE },
    { "cutoff-toclient",    AT(classes.list[0].cutoff.directed[1]), SW_DIRECTED_CUTOFF, LIVE },
    { "min-head",           AT(min_head),          { SW_VALUE_SIZE, .low = 1, .high = 64 * SW_MB }, LIVE },
    { "target-delay",       AT(target_delay),      { SW_VALUE_DURATION, .low = 100 * SW_MS, .high = 60 * SW_SECOND }, LIVE },
    { "max-delay",          AT(max_delay),         { SW_VALUE_DURATION, .low = 100 * SW_MS, .high = 7 * 86400e6 }, LIVE },
    { "drain-timeout",      AT(drain_timeout),     { .kind = SW_VALUE_DURATION }, LIVE },
    { "capture-buffer",     AT(capture_buffer),    { SW_VALUE_SIZE, .low = 64 * SW_KB }, AT_START },
    { "capture.threads",    AT(capture.threads),   { SW_VALUE_COUNT, .low = 1, .high = SW_MAX_CAPTURE_THREADS }, AT_START },
    { "capture.kernel-filter", AT(capture.kernel_filter), { .kind = SW_VALUE_FLAG }, AT_START },
    { "capture.locality",   AT(capture.locality),  { SW_VALUE_DURATION, .high = SW_SECOND }, AT_START },
    { "capture.balance",    AT(capture.balance),   { .kind = SW_VALUE_FLAG }, AT_START },
    { "capture.park",       AT(capture.park),      { .kind = SW_VALUE_FLAG }, AT_START },
    { "capture.park-after", AT(capture.park_after), { SW_VALUE_DURATION, .low = 100 * SW_MS, .high = 86400e6 }, AT_START },
    { "flows.tracker",      AT(tracker),           { SW_VALUE_CHOICE, .choices = sw_tracker_names }, AT_START },
    { "flows.memory",       AT(flow_memory),       { SW_VALUE_SIZE, .low = 4 * SW_KB, .high = 64 * SW_GB }, AT_START },
    { "discard.floor",      AT(discard.floor),     { SW_VALUE_COUNT, .low = 1, .high = UINT32_MAX }, LIVE },
    { "discard.window",     AT(discard.window),    { SW_VALUE_DURATION, .low = 20 * SW_MS, .high = 10 * SW_SECOND }, LIVE },
    { "sample.target",      AT(sample.target),     { SW_VALUE_NUMBER, .low = 0.01, .high = 0.9 }, LIVE },
    { "sample.alpha",       AT(sample.alpha),      { SW_VALUE_NUMBER, .low = 0.001, .high = 1 }, LIVE },
    { "sample.const",       AT(sample.constant),   { SW_VALUE_SIZE, .high = 4 * SW_GB }, LIVE },
    { "sample.kp",          AT(sample.kp),         { .kind = SW_VALUE_NUMBER }, LIVE },
    { "sample.ki",          AT(sample.ki),         { .kind = SW_VALUE_NUMBER }, LIVE },
    { "sample.kd",          AT(sample.kd),         { .kind = SW_VALUE_NUMBER }, LIVE },
    { "quarantine.enabled", AT(costly.enabled),    { .kind = SW_VALUE_FLAG }, LIVE },
    { "quarantine.low",     AT(costly.low),        { SW_VALUE_DURATION, .low = 10, .high = 60 * SW_SECOND }, LIVE },
    { "quarantine.high",    AT(costly.high),       { SW_VALUE_DURATION, .low = 10, .high = 60 * SW_SECOND }, LIVE },
    { "triage.enabled",     AT(triage.enabled),    { .kind = SW_VALUE_FLAG }, LIVE },
    { "triage.media",       AT(triage.media),      { .kind = SW_VALUE_FLAG }, LIVE },
    { "triage.worth",       AT(triage.worth),      { SW_VALUE_CHOICE, .choices = sw_worth_names }, LIVE },
    { "spool.directory",    AT(disk.directory),    { .kind = SW_VALUE_TEXT }, AT_START },
    { "spool.memory",       AT(spool_memory),      { SW_VALUE_SIZE, .low = SW_MIN_SPOOL_MEMORY, .high = 4096 * SW_GB }, AT_START },
    { "spool.max-size",     AT(disk.max_size),     { SW_VALUE_SIZE, .low = SW_MB }, AT_START },
    { "spool.reserve",      AT(disk.reserve),      { SW_VALUE_SIZE, .unlimited = "auto" }, AT_START },
    { "spool.write-rate",   AT(disk.write_rate),   { SW_VALUE_SIZE, .low = 64 * SW_KB, .unlimited = "none" }, AT_START },
    { "spool.retention",    AT(disk.retention),    { .kind = SW_VALUE_DURATION }, AT_START },
    { "spool.context",      AT(disk.context),      { SW_VALUE_SIZE, .high = 64 * SW_MB }, AT_START },
    { "spool.key-file",     AT(disk.key_file),     { .kind = SW_VALUE_TEXT }, AT_START },
    { "archive.directory",  AT(archive.directory), { .kind = SW_VALUE_TEXT }, AT_START },
    { "archive.max-size",   AT(archive.max_size),  { SW_VALUE_SIZE, .low = SW_MB }, AT_START },
    { "archive.max-age",    AT(archive.max_age),   { SW_VALUE_DURATION, .low = SW_SECOND }, AT_START },
    { "outbox.directory",   AT(outbox.directory),  { .kind = SW_VALUE_TEXT }, AT_START },
    { "outbox.max-size",    AT(outbox.max_size),   { SW_VALUE_SIZE, .low = SW_MAX_JOB_SIZE }, AT_START },
    { "outbox.delay",       AT(outbox.delay),      { SW_VALUE_DURATION, .low = 100 * SW_MS, .high = 3600 * SW_SECOND }, LIVE },
    { "gaps.interval",      AT(gap_interval),      { SW_VALUE_DURATION, .low = SW_SECOND, .high = 3600 * SW_SECOND }, LIVE },
    { "debug.defer",        AT(forced_defer),      { SW_VALUE_CHOICE, .choices = sw_forced_defer_names }, AT_START },
    { "debug.engine-rate",  AT(engine_rate),       { SW_VALUE_COUNT, .low = 1, .high = 1e8, .unlimited = "none" }, AT_START },
    { "debug.skew",         AT(capture.skew),      { SW_VALUE_NUMBER, .high = 1 }, AT_START },
    { 0 },
};
/* clang-format on */

#define IN_CLASS(field) offsetof(SwClassSettings, field)

/* clang-format off */
const SwOption sw_class_options[] = {
    { "name",           IN_CLASS(name),           { .kind = SW_VALUE_TEXT }, LIVE },
    { "filter",         IN_CLASS(filter),         { .kind = SW_VALUE_TEXT }, LIVE },
    { "cutoff",         IN_CLASS(cutoff.bytes),   { SW_VALUE_SIZE, .low = 1, .unlimited = "none" }, LIVE },
    { "cutoff-packets", IN_CLASS(cutoff.packets), { SW_VALUE_COUNT, 1, UINT32_MAX, .unlimited = "none" }, LIVE },
    { "cutoff-toserver", IN_CLASS(cutoff.directed[0]), SW_DIRECTED_CUTOFF, LIVE },
    { "cutoff-toclient", IN_CLASS(cutoff.directed[1]), SW_DIRECTED_CUTOFF, LIVE },
    { "priority",       IN_CLASS(priority),       { SW_VALUE_CHOICE, .choices = sw_priority_names }, LIVE },
    { "disk",           IN_CLASS(disk),           { .kind = SW_VALUE_FLAG }, LIVE },
    { 0 },
};
/* clang-format on */

const SwOption *sw_option_find(const SwOption *options, const char *key)
{
    for (; options->key; options++) {
        if (strcmp(options->key, key) == 0)
            return options;
    }
    return NULL;
}

void sw_options_list(const SwOption *options, char *text, size_t size)
{
    text[0] = '\0';
    for (; options->key; options++)
        sw_list_append(text, size, options->key);
}

/* Whoever names one kind of limit does not expect an inherited one of the other kind. */
static void settle_cutoff(SwCutoff *cutoff, SwIsGiven *is_given, const void *source)
{
    const bool bytes = is_given(source, "cutoff");
    const bool packets = is_given(source, "cutoff-packets");

    if (bytes || packets) {
        cutoff->directed[0] = is_given(source, "cutoff-toserver") ? cutoff->directed[0] : 0;
        cutoff->directed[1] = is_given(source, "cutoff-toclient") ? cutoff->directed[1] : 0;
    }
    if (bytes && !packets)
        cutoff->packets = SW_NO_LIMIT;
    if (packets && !bytes && cutoff->packets != SW_NO_LIMIT)
        cutoff->bytes = SW_NO_LIMIT;
}

SwClassSettings sw_class_defaults(const SwClasses *classes)
{
    return (SwClassSettings){ .cutoff = classes->list[0].cutoff,
                              .priority = SW_PRIORITY_NORMAL,
                              .disk = true };
}

bool sw_options_add_class(SwClasses *classes, SwClassSettings read, SwIsGiven *is_given,
                          const void *source, SwError *error)
{
    SwError cause;

    if (!read.filter)
        return sw_fail(error, ": needs a filter, which is a BPF expression");

    SwClass *added = sw_classes_add(classes, read.filter, &cause);
    if (!added)
        return sw_fail(error, ".filter: \"%.*s\": %s", SW_LONGEST_ECHO, read.filter, cause.text);
    settle_cutoff(&read.cutoff, is_given, source);
    added->cutoff = read.cutoff;
    added->priority = read.priority;
    added->memory_only = !read.disk;
    return true;
}

static bool is_same_folder(const char *first, const char *second)
{
    struct stat a;
    struct stat b;

    return first && second && stat(first, &a) == 0 && stat(second, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool sw_options_check_mode(const SwConfig *config, SwError *error)
{
    if (config->tracker == SW_TRACKER_BLOOM && !sw_config_has(config, SW_FIXED_LIMIT))
        return sw_fail(error, "flows.tracker: bloom works only with mode cutoff");
    if (config->outbox.directory && !sw_config_has(config, SW_BY_FLOW))
        return sw_fail(error, "outbox.directory: works only with mode auto");
    return true;
}

bool sw_options_settle(SwConfig *config, SwIsGiven *is_given, const void *source, SwError *error)
{
    const uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

    settle_cutoff(&config->classes.list[0].cutoff, is_given, source);
    config->sample.manual = is_given(source, "sample.const") || is_given(source, "sample.kp") ||
                            is_given(source, "sample.ki") || is_given(source, "sample.kd");
    config->capture.locality_is_given = is_given(source, "capture.locality");
    if (config->spool_memory + config->flow_memory > installed)
        return sw_fail(
            error,
            "spool.memory: with flows.memory, it must be less than this machine's %" PRIu64 "mb",
            installed / SW_MB);
    if (config->capture.park && !config->capture.balance)
        return sw_fail(error, "capture.park: works only with capture.balance");
    if (config->costly.low > config->costly.high)
        return sw_fail(error, "quarantine.low: must not exceed quarantine.high");
    if (config->dry_run && config->forced_defer != SW_DEFER_NONE)
        return sw_fail(error, "debug.defer: must be none in a dry run, which defers nothing");
    if (is_same_folder(config->archive.directory, config->disk.directory))
        return sw_fail(error, "archive.directory: must not be the spool's folder");
    if (is_same_folder(config->outbox.directory, config->disk.directory) ||
        is_same_folder(config->outbox.directory, config->archive.directory))
        return sw_fail(error, "outbox.directory: must not be the spool's or the archive's folder");
    return sw_options_check_mode(config, error);
}

bool sw_options_load_key(SwConfig *config, SwError *error)
{
    SwError cause;

    return !config->disk.key_file ||
           sw_key_load(&config->disk.key, config->disk.key_file, &cause) ||
           sw_fail(error, "spool.key-file: %s", cause.text);
}
