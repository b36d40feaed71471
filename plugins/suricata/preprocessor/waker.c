/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/waker.h"

#include "core/base/clock.h"
#include "core/base/thread.h"
#include "suricata/engine/plugin.h"

#define INTERVAL (50 * SW_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static SwSleeper *sleepers;
static pthread_t thread;
static atomic_bool running;

static void *run(void *unused)
{
    while (running) {
        sw_clock_sleep(INTERVAL);
        pthread_mutex_lock(&lock);
        for (SwSleeper *sleeper = sleepers; sleeper; sleeper = sleeper->next) {
            if (!atomic_exchange_explicit(&sleeper->stirred, false, memory_order_relaxed))
                TmThreadsCaptureBreakLoop(sleeper->tv);
        }
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

void sw_waker_start(void)
{
    SwError error;

    running = SCRunmodeGet() == RUNMODE_PCAP_DEV;
    if (running && !sw_thread_start(&thread, "SpillwayWaker", run, NULL,
                                    sw_plugin.config.disk.confinement, &error))
        FatalError("%s", error.text);
}

void sw_waker_stop(void)
{
    if (atomic_exchange(&running, false))
        pthread_join(thread, NULL);
}

void sw_waker_add(SwSleeper *sleeper, ThreadVars *tv)
{
    pthread_mutex_lock(&lock);
    sleeper->tv = tv;
    sleeper->next = sleepers;
    sleepers = sleeper;
    pthread_mutex_unlock(&lock);
}

void sw_waker_remove(SwSleeper *sleeper)
{
    SwSleeper **link = &sleepers;

    pthread_mutex_lock(&lock);
    while (*link != sleeper)
        link = &(*link)->next;
    *link = sleeper->next;
    pthread_mutex_unlock(&lock);
}
