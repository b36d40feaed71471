/* SPDX-License-Identifier: GPL-2.0-only */
#include "afpacket/balancer.h"

#include "core/gate/move.h"

bool sw_balancer_init(SwBalancer *balancer, const SwConfig *config, unsigned workers, SwTime now)
{
    return sw_balance_init(&balancer->balance, config, workers, now);
}

void sw_balancer_free(SwBalancer *balancer)
{
    sw_balance_free(&balancer->balance);
}

static uint64_t hash_of(const SwLabel *label)
{
    return label->control != 0 ? label->control : label->hash;
}

void sw_balancer_prefetch(const SwBalancer *balancer, const SwLabel *label)
{
    if (balancer->affinity)
        sw_affinity_prefetch(balancer->affinity, hash_of(label));
}

/* The engine meets a second flow with this packet, and its entry must know. */
SW_RARE static void pin(SwBalancer *balancer, uint64_t hash, SwTime timestamp, unsigned worker)
{
    const SwAffinityKey key = { hash, timestamp, balancer->thread, .tcp = true, .pins = true };
    unsigned found;

    if (!sw_affinity_find(balancer->affinity, &key, &found))
        sw_affinity_assign(balancer->affinity, &key, &worker);
}

SW_RARE static bool assign(SwBalancer *balancer, SwAffinityKey key, unsigned *worker)
{
    *worker = sw_balance_choose(&balancer->balance, key.hash);
    if (!sw_affinity_assign(balancer->affinity, &key, worker) || key.pins)
        return false;
    balancer->steered += *worker != sw_balance_home(&balancer->balance, key.hash);
    return true;
}

SW_FLATTEN SwRoute sw_balancer_route(SwBalancer *balancer, const SwLabel *label, SwTime timestamp)
{
    if (balancer->balance.workers == 1)
        return (SwRoute){ .link = balancer->links };
    if (!balancer->affinity)
        return (SwRoute){
            .link = &balancer->links[sw_balance_home(&balancer->balance, hash_of(label))]
        };

    const SwAffinityKey key = { hash_of(label), timestamp, balancer->thread,
                                .tcp = label->headers.tuple.protocol == IPPROTO_TCP,
                                .pins = !label->parsed || label->control != 0 };
    unsigned worker;
    const bool is_new =
        !sw_affinity_find(balancer->affinity, &key, &worker) && assign(balancer, key, &worker);
    /* An FTP data connection, or the flow of a datagram whose first piece came late. */
    const uint64_t other = label->related != 0 ? label->related : label->hash;

    if (other != key.hash)
        pin(balancer, other, timestamp, worker);
    return (SwRoute){ &balancer->links[worker], is_new };
}

void sw_balancer_admit(SwRoute route, SwPort *port, const SwFrame *frame, const SwLabel *label,
                       SwTime now)
{
    sw_link_admit(route.link, port, frame, label, now);
    if (route.is_new)
        sw_gate_note_new_flow(route.link->gate, label->hash);
}

void sw_balancer_tick(SwBalancer *balancer, SwTime now)
{
    SwBalance *balance = &balancer->balance;

    if (!balancer->affinity)
        return;
    balancer->any_behind = false;
    for (unsigned i = 0; i < balance->workers; i++) {
        SwWorkerLink *link = &balancer->links[i];

        balance->list[i].cpu_time = SW_MAX(balance->list[i].cpu_time, sw_link_cpu_time(link));
        balance->list[i].delay = SW_MAX(sw_link_lag(link, now), sw_gate_delay(link->gate));
        balancer->any_behind |= sw_balance_is_behind(balance, i);
    }
    sw_balance_update(balance, now);
}

typedef struct {
    SwBalancer *balancer;
    unsigned worker;
    const SwWorkerLink *source;
} Target;

static bool redirect(void *context, uint64_t hash)
{
    const Target *target = context;
    const SwBalancer *balancer = target->balancer;
    SwWorkerLink *link = &balancer->links[target->worker];

    link->posted_watermark = SW_MIN(link->posted_watermark, target->source->posted_watermark);
    sw_affinity_note_watermark(balancer->affinity, target->worker, balancer->thread,
                               link->posted_watermark);
    return sw_affinity_move(balancer->affinity, hash, balancer->thread, target->worker);
}

/* The active worker with the least load, of those whose gate has nothing to serve. */
static bool find_target(Target *target)
{
    const SwBalance *balance = &target->balancer->balance;
    bool found = false;

    for (unsigned i = 0; i < balance->active; i++) {
        SwWorkerLink *link = &target->balancer->links[i];

        if ((!found || balance->list[i].load < balance->list[target->worker].load) &&
            link->drained && !sw_balance_is_behind(balance, i) && sw_link_has_room(link)) {
            target->worker = i;
            found = true;
        }
    }
    return found;
}

bool sw_balancer_move(SwBalancer *balancer, SwTime now)
{
    const SwBalance *balance = &balancer->balance;
    Target target = { .balancer = balancer };
    bool moved = false;

    for (unsigned i = 0; balancer->any_behind && i < balance->workers; i++) {
        if (!sw_balance_is_behind(balance, i))
            continue;
        if (!find_target(&target))
            break;
        target.source = &balancer->links[i];

        SwWorkerLink *to = &balancer->links[target.worker];
        const SwMove move = { target.source->gate, to->gate, sw_balance_tolerance(balance),
                              redirect, &target };
        const SwTime earliest = sw_gate_move_flows(&move, now);

        if (earliest != SW_NEVER) {
            sw_link_note_moved(to, earliest);
            moved = true;
        }
    }
    return moved;
}

SwStats sw_balancer_stats(SwBalancer *balancer, bool final)
{
    SwStats total = sw_stats_at_rest();
    /* Each thread knows these two figures for all of them. */
    const bool first = balancer->thread == 0;

    for (unsigned i = 0; i < balancer->balance.workers; i++) {
        SwWorkerLink *link = &balancer->links[i];
        const SwStats stats = sw_link_stats(link, final);

        sw_stats_add(&total, &stats);
        if (first)
            total.counts.wakeups +=
                atomic_load_explicit(&link->channel.wakeup->count, memory_order_relaxed);
        if (balancer->affinity)
            sw_affinity_note_watermark(balancer->affinity, i, balancer->thread,
                                       stats.gauges.watermark);
    }
    total.counts.flows_steered = balancer->steered;
    total.counts.workers_active = first ? balancer->balance.active : 0;
    return total;
}
