/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/runtime/runtime.h"

#include "core/base/clock.h"
#include "core/queue/backlog.h"

#include <inttypes.h>
#include <sodium/core.h>
#include <sodium/randombytes.h>
#include <stdlib.h>

bool sw_runtime_init(SwRuntime *runtime, const SwConfig *config, SwLog *log, SwError *error)
{
    SwShared *shared = &runtime->shared;

    *runtime =
        (SwRuntime){ .shared.config = config,
                     .shared.causes = &runtime->watch.causes,
                     .board = { .lock = PTHREAD_MUTEX_INITIALIZER, .total = sw_stats_at_rest() },
                     .watch = SW_WATCH_INITIALIZER,
                     .log = log,
                     .lock = PTHREAD_MUTEX_INITIALIZER };
    if (sodium_init() < 0)
        return sw_fail(error, "there is no source of randomness for the flow hash");
    randombytes_buf(&shared->key, sizeof(shared->key));
    shared->offenders.key = shared->key;
    return true;
}

bool sw_runtime_open_disk(SwRuntime *runtime, SwError *error)
{
    SwShared *shared = &runtime->shared;
    const SwDiskConfig *config = &shared->config->disk;

    if (!sw_config_uses_disk(shared->config))
        return true;
    shared->disk = sw_disk_open(config, runtime->log, error);
    if (!shared->disk)
        return false;

    const SwDiskStats stats = sw_disk_stats(shared->disk);
    if (stats.leftovers.files > 0)
        sw_log(runtime->log, true,
               "%s holds packets that an earlier run left uninspected (%" PRIu64 " files, %" PRIu64
               " bytes). They are kept for spool.retention (%" PRId64
               " s); `spillway replay` inspects them",
               config->directory, stats.leftovers.files, stats.leftovers.size,
               config->retention / SW_SECOND);
    return true;
}

void sw_runtime_await_disk(SwRuntime *runtime, const char *key)
{
    SwShared *shared = &runtime->shared;
    SwError error;

    if (sw_runtime_open_disk(runtime, &error))
        return;
    sw_log(runtime->log, true, "%s: %s; spooling to memory only until that is mended", key,
           error.text);
    shared->disk = sw_disk_await(&shared->config->disk, runtime->log, &error);
}

bool sw_runtime_open_archive(SwRuntime *runtime, SwError *error)
{
    SwShared *shared = &runtime->shared;
    const SwConfig *config = shared->config;

    if (config->archive.directory)
        shared->archive =
            sw_archive_open(&config->archive, &config->disk, &config->parse, runtime->log, error);
    return shared->archive || !config->archive.directory;
}

bool sw_runtime_open_outbox(SwRuntime *runtime, bool simulated, SwError *error)
{
    SwShared *shared = &runtime->shared;
    const SwConfig *config = shared->config;

    if (!sw_config_uses_outbox(config))
        return true;
    shared->outbox = sw_outbox_open(&config->outbox, &config->disk, simulated, runtime->log, error);
    return shared->outbox != NULL;
}

static int64_t steady_ns(void)
{
    return sw_clock_ns(CLOCK_MONOTONIC);
}

bool sw_runtime_start_triage(SwRuntime *runtime, bool simulated, SwError *error)
{
    SwShared *shared = &runtime->shared;

    shared->triage = calloc(1, sizeof(*shared->triage));
    if (!shared->triage)
        return sw_fail(error, "out of memory");
    shared->clock_ns = simulated ? NULL : steady_ns;
    sw_compiler_init(&shared->triage->compiler, runtime->log);
    return simulated ||
           sw_compiler_start(&shared->triage->compiler, shared->config->disk.confinement, error);
}

bool sw_runtime_check_memory(const SwRuntime *runtime, SwError *error)
{
    const SwConfig *config = runtime->shared.config;
    const uint64_t disk_size = sw_config_uses_disk(config) ? config->disk.max_size : 0;
    const uint64_t size = config->flow_memory + config->spool_memory +
                          sw_backlog_index_size(config->spool_memory, disk_size);
    void *memory = sw_map(size, false);

    sw_unmap(memory, size);
    return memory ||
           sw_fail(error,
                   "flows.memory, spool.memory and the index for spool.max-size need %" PRIu64
                   "mb, which this process cannot have",
                   size / SW_MB);
}

/* The number of gates is not known when a configuration is tested, so it must not fail a start. */
static bool allocate(SwRuntime *runtime, unsigned gates, bool live, SwError *error)
{
    SwShared *shared = &runtime->shared;

    if (!sw_shared_allocate(shared, gates, live && !shared->config->dry_run, error))
        return false;
    if (gates * shared->memory_share > shared->config->spool_memory)
        sw_log(runtime->log, true, "spool.memory: using %" PRIu64 "kb, the least for %u threads",
               gates * shared->memory_share / SW_KB, gates);
    return true;
}

SwGate *sw_runtime_add_gate(SwRuntime *runtime, unsigned gates, SwGateSetup setup, SwTime now,
                            SwError *error)
{
    SwShared *shared = setup.shared = &runtime->shared;

    pthread_mutex_lock(&runtime->lock);
    const bool ready =
        (sw_board_reserve(&runtime->board, gates) || sw_fail(error, "out of memory")) &&
        (shared->arena.data || allocate(runtime, gates, !setup.offline && !setup.simulated, error));
    pthread_mutex_unlock(&runtime->lock);
    return ready ? sw_gate_create(&setup, now, error) : NULL;
}

static void look_around(SwRuntime *runtime, SwTime wall_now, SwOnNews *on_news, void *context)
{
    SwNews news = { .time = wall_now };
    SwStats total;

    if (!sw_board_try_read(&runtime->board, &total) ||
        !sw_watch_tick(&runtime->watch, &total, wall_now, &news))
        return;
    if (runtime->shared.archive && news.change.rise)
        sw_archive_note_change(runtime->shared.archive, wall_now);
    on_news(context, &news);
}

void sw_runtime_post(SwRuntime *runtime, unsigned gate, const SwStats *stats, SwTime wall_now,
                     SwPostKind kind, SwOnNews *on_news, void *context)
{
    SwNews news = { .time = wall_now };
    const SwEpisodeNews episode =
        sw_board_post(&runtime->board, gate, stats, wall_now, kind, &news.episode);

    if (episode == SW_EPISODE_ENDED)
        news.top = sw_watch_end_episode(&runtime->watch);
    news.kind = episode == SW_EPISODE_ENDED ? SW_NEWS_OVERLOAD_END : SW_NEWS_OVERLOAD_START;
    if (episode != SW_EPISODE_NO_NEWS)
        on_news(context, &news);
    news.kind = SW_NEWS_DELETION;
    while (runtime->shared.disk && sw_disk_take_deletion(runtime->shared.disk, &news.deletion))
        on_news(context, &news);
    if (kind != SW_POST_FINAL && sw_watch_is_due(&runtime->watch, wall_now))
        look_around(runtime, wall_now, on_news, context);
}

void sw_runtime_store(SwGate *gate, SwTime now, SwTime deadline)
{
    while (!sw_gate_store(gate, now) && sw_clock_steady() <= deadline)
        sw_clock_sleep(SW_MS);
}

void sw_runtime_save(SwRuntime *runtime, SwGate *gate, SwTime now, SwTime deadline)
{
    const SwCounts before = sw_gate_stats(gate).counts;

    while (!sw_gate_save(gate, now, sw_clock_steady() > deadline))
        sw_clock_sleep(SW_MS);

    const SwCounts after = sw_gate_stats(gate).counts;
    const uint64_t waiting = before.backlog.packets - before.shipped.away.packets;
    if (waiting > 0)
        sw_log(runtime->log, true,
               "stopping with %" PRIu64 " packets not inspected: %" PRIu64
               " saved in the spool, %" PRIu64 " lost%s",
               waiting, after.backlog.packets - after.shipped.away.packets,
               after.lost.packets - before.lost.packets,
               sw_runtime_has_disk(runtime) ? "" : " for want of a spool.directory");
}

bool sw_runtime_stop(SwRuntime *runtime)
{
    if (runtime->shared.triage)
        sw_compiler_stop(&runtime->shared.triage->compiler);

    const bool archived = !runtime->shared.archive || sw_archive_close(runtime->shared.archive);
    const bool shipped = !runtime->shared.outbox || sw_outbox_close(runtime->shared.outbox);
    return (!runtime->shared.disk || sw_disk_close(runtime->shared.disk)) && archived && shipped;
}

void sw_runtime_free(SwRuntime *runtime)
{
    if (runtime->shared.triage)
        sw_compiler_free(&runtime->shared.triage->compiler);
    free(runtime->shared.triage);
    runtime->shared.triage = NULL;
    for (SwReloaded *each; (each = runtime->reloaded); free(each)) {
        runtime->reloaded = each->before;
        sw_classes_free(&each->config.classes);
    }
    sw_arena_free(&runtime->shared.arena);
    sw_board_free(&runtime->board);
}
