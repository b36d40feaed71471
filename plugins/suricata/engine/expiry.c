/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/plugin.h"

#include "core/base/clock.h"
#include "core/base/thread.h"
#include "suricata/engine/expiry.h"

#define INTERVAL (50 * SW_MS)
/* For what is on its way from a gate to a worker. */
#define MARGIN SW_SECOND

/* How a flow manager's private data begins. */
typedef struct {
    _Atomic uint32_t instance;
    uint32_t first_bucket;
    uint32_t end_bucket;
} Manager;

static ThreadInitFunc manager_init;
static ThreadDeinitFunc manager_deinit;
static Manager *_Atomic first_manager;
static pthread_t thread;
static atomic_bool running;

static void purge(SwTime until)
{
    const SCTime_t time = sw_time_to_sc(until);

    DefragTimeoutHash(time);
    HostTimeoutHash(time);
    IPPairTimeoutHash(time);
    HttpRangeContainersTimeoutHash(time);
    ThresholdsExpire(time);
}

/* The first manager's one other duty. */
static void size_spare_pool(void)
{
    const uint32_t spare = FlowSpareGetPoolSize();

    if (labs((long)spare - (long)flow_config.prealloc) > flow_config.prealloc / 10)
        FlowSparePoolUpdate(spare);
}

static void *run(void *unused)
{
    SwTime purged_at = 0;

    for (; running; sw_clock_sleep(INTERVAL)) {
        const SwGauges gauges = sw_board_read(&sw_plugin.runtime.board).gauges;
        /* A file's time passes too fast for this thread to follow. */
        const bool behind = sw_plugin.offline || gauges.oldest > INTERVAL;

        first_manager->instance = behind;
        if (!behind)
            continue;
        size_spare_pool();
        if (gauges.watermark != SW_NEVER && gauges.watermark > MARGIN &&
            sw_clock_steady() - purged_at >= SW_SECOND) {
            purged_at = sw_clock_steady();
            purge(gauges.watermark - MARGIN);
        }
    }
    return unused;
}

/* Suricata starts its managers one by one. */
static TmEcode init(ThreadVars *tv, const void *arguments, void **data)
{
    const TmEcode result = manager_init(tv, arguments, data);
    Manager *manager = *data;
    SwError error = { "this Suricata's flow manager is not as expected" };

    if (result != TM_ECODE_OK || first_manager)
        return result;
    first_manager = manager;
    running = manager->instance == 0 && manager->first_bucket == 0 &&
              manager->end_bucket <= flow_config.hash_size;
    if (running && sw_plugin.offline)
        manager->instance = 1;
    if (!running || !sw_thread_start(&thread, "SpillwayExpiry", run, NULL, NULL, &error)) {
        running = false;
        SCLogWarning("thresholds and xbits will expire early under a backlog: %s", error.text);
    }
    return result;
}

static TmEcode deinit(ThreadVars *tv, void *data)
{
    if (data == first_manager && atomic_exchange(&running, false))
        pthread_join(thread, NULL);
    return manager_deinit(tv, data);
}

void sw_expiry_hook(void)
{
    TmModule *module = &tmm_modules[TMM_FLOWMANAGER];
    const bool defers =
        !sw_plugin.offline || sw_plugin.simulated || sw_plugin.config.forced_defer != SW_DEFER_NONE;

    if (!defers || sw_plugin.config.dry_run)
        return;
    manager_init = module->ThreadInit;
    manager_deinit = module->ThreadDeinit;
    module->ThreadInit = init;
    module->ThreadDeinit = deinit;
}
