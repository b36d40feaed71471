/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/memcaps.h"

#include "core/runtime/stats_board.h"

/* A segment is counted among the failures both for want of memory, and at other limits. */
static const struct {
    const char *name;
    int sign;
} drop_counters[] = {
    { "flow.memcap", 1 },
    { "tcp.ssn_memcap_drop", 1 },
    { "tcp.segment_memcap_drop", 1 },
    { "tcp.insert_data_normal_fail", 1 },
    { "tcp.insert_data_overlap_fail", 1 },
    { "tcp.reassembly_region_cap", -1 },
};

typedef struct Worker {
    struct Worker *next;
    const ThreadVars *tv;
    uint16_t ids[SW_COUNT(drop_counters)];
} Worker;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Worker *workers;
static uint64_t drops_of_ended_workers;

/* A cap of 0 is none. */
static double fill(uint64_t used, uint64_t cap)
{
    return cap > 0 ? (double)used / (double)cap : 0;
}

double sw_memcaps_fill(void)
{
    const double flows = fill(FlowGetMemuse(), FlowGetMemcap());
    const double sessions = fill(StreamTcpMemuseCounter(), StreamTcpGetMemcap());
    const double buffers =
        fill(StreamTcpReassembleMemuseGlobalCounter(), StreamTcpReassembleGetMemcap());

    return SW_MAX(flows, SW_MAX(sessions, buffers));
}

void sw_memcaps_add_worker(const ThreadVars *tv)
{
    Worker *worker = malloc(sizeof(*worker));

    if (!worker)
        FatalError("out of memory");
    worker->tv = tv;
    for (size_t i = 0; i < SW_COUNT(drop_counters); i++)
        worker->ids[i] = sw_counter_id(tv, drop_counters[i].name);
    pthread_mutex_lock(&lock);
    worker->next = workers;
    workers = worker;
    pthread_mutex_unlock(&lock);
}

/* Reading the thread's own counters costs it nothing. Their public copies lag by seconds. */
static uint64_t drops_of(const Worker *worker)
{
    const StatsLocalCounter *counters =
        __atomic_load_n(&sw_counter_array(worker->tv), __ATOMIC_RELAXED);
    int64_t drops = 0;

    for (size_t i = 0; counters && i < SW_COUNT(drop_counters); i++)
        drops += drop_counters[i].sign *
                 __atomic_load_n(&sw_counter_cell(counters[worker->ids[i]]), __ATOMIC_RELAXED);
    return (uint64_t)SW_MAX(drops, 0);
}

void sw_memcaps_remove_worker(const ThreadVars *tv)
{
    Worker **link = &workers;

    pthread_mutex_lock(&lock);
    while ((*link)->tv != tv)
        link = &(*link)->next;

    Worker *worker = *link;
    *link = worker->next;
    drops_of_ended_workers += drops_of(worker);
    pthread_mutex_unlock(&lock);
    free(worker);
}

uint64_t sw_memcaps_drops(void)
{
    pthread_mutex_lock(&lock);
    uint64_t drops = drops_of_ended_workers;
    for (const Worker *worker = workers; worker; worker = worker->next)
        drops += drops_of(worker);
    pthread_mutex_unlock(&lock);
    return drops;
}

uint64_t sw_memcaps_recent_drops(uint64_t total, SwTime now)
{
    static uint64_t marks[2]; /* the newer first */
    static SwTime marked_at;

    pthread_mutex_lock(&lock);
    if (now - marked_at >= SW_RECENT_SPAN) {
        marks[1] = marks[0];
        marks[0] = total;
        marked_at = now;
    }

    const uint64_t recent = total - SW_MIN(marks[1], total);
    pthread_mutex_unlock(&lock);
    return recent;
}
