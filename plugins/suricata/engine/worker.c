/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/worker.h"

#include "core/base/clock.h"
#include "suricata/engine/alert_filter.h"
#include "suricata/engine/commands.h"
#include "suricata/engine/dry_run.h"
#include "suricata/engine/feedback.h"
#include "suricata/engine/flush.h"
#include "suricata/engine/hold.h"
#include "suricata/engine/marks.h"
#include "suricata/engine/memcaps.h"
#include "suricata/engine/packet_log.h"
#include "suricata/engine/plugin.h"
#include "suricata/engine/recall.h"
#include "suricata/engine/rule_reader.h"
#include "suricata/engine/ruleset.h"
#include "suricata/engine/stream_gap.h"

#define NOTABLE_LAG (25 * SW_MS)
#define LONG_LAG    (250 * SW_MS)

#define PLAIN_ADVICE                                                                               \
    (SW_ADVICE_CALM | SW_ADVICE_NEW_SLOT | SW_ADVICE_AFTER_PAUSE | SW_ADVICE_WAITED |              \
     SW_ADVICE_TUNNEL | SW_ADVICE_PROMOTED | SW_ADVICE_STANDBY)

/* While the engine keeps up, one packet in so many is timed. */
#define SAMPLE_GAP 32

typedef struct {
    const Packet *packet;
    SwPacketMeta meta;
    void *engine;
    bool plain; /* no advice bears on its flow, which was never held or cut */
    bool hold;  /* after this packet */
    SwTime lag; /* between the gate and this thread */
    SwFlush *flush;
} Inspection;

/* The frame that this thread is decoding, if it also inspects it. */
typedef struct {
    SwOutlet *outlet;
    const SwAdvice *advice;
    uint32_t sent_ms;
} Delivery;

static TmSlotFunc engine_inspect;
static ThreadInitFunc engine_thread_init;
static ThreadDeinitFunc engine_thread_deinit;
static SW_THREAD_LOCAL const Delivery *delivery;
static SW_THREAD_LOCAL SwOutlet *own_outlet; /* of a gate on this thread, which may skip packets */
static SW_THREAD_LOCAL Inspection *current;
static SW_THREAD_LOCAL SwStopwatch *stopwatch;
static SW_THREAD_LOCAL unsigned until_sample;

const SwPacketAdvice *sw_worker_advice(const Packet *packet)
{
    /* Between packets, the worker also finishes flows that have timed out. */
    return current && packet && packet->pkt_src != PKT_SRC_FFR ? &current->meta.advice : NULL;
}

static void follow_advice(Flow *flow, Packet *packet)
{
    SwPacketAdvice *advice = &current->meta.advice;

    /* Of a packet in no flow of the gate's, it does not know what else waits. */
    if (advice->slot != SW_NO_SLOT)
        current->hold = advice->flags & SW_ADVICE_HOLD;
    if (advice->flags & SW_ADVICE_TUNNEL)
        return;
    if (sw_plugin.config.dry_run)
        sw_dry_run_note_packet(flow, advice);
    else
        sw_gap_packet(flow, packet, advice->flags, advice->cut);
}

SW_RARE static void attend_to(Flow *flow, Packet *packet)
{
    current->hold = sw_hold_release(flow);
    sw_hold_note_packet(flow, packet->ts);
    if (!current->flush) {
        follow_advice(flow, packet);
    } else if (!FlowIsBypassed(flow)) {
        sw_flush_begin(current->flush, flow, packet);
        if (sw_ruleset_is_current(current->engine, flow))
            sw_veto_begin(&current->flush->veto, flow, packet);
    }

    /* The loggers do not run for a bypassed flow. */
    if (FlowIsBypassed(flow)) {
        sw_gate_mark(current->meta.outlet->gate, current->meta.advice.slot, SW_MARK_WORTHLESS);
        if (current->hold)
            sw_hold(flow);
    }
}

static void on_new_flow(ThreadVars *tv, Flow *flow, const Packet *packet, void *unused)
{
    const SwOutlet *outlet = current ? current->meta.outlet : own_outlet;

    (void)tv;
    (void)flow;
    (void)unused;
    if (outlet && !PacketIsTunnelRoot(packet) &&
        (!current || (current->meta.advice.flags & SW_ADVICE_STANDBY)))
        sw_gate_count_flow(outlet->gate);
}

SW_RARE static void on_advised_flow(Flow *flow, Packet *packet)
{
    if (current->meta.advice.flags & SW_ADVICE_WAITED)
        sw_ruleset_carry_over(current->engine, flow);
    current->plain = (current->meta.advice.flags & ~PLAIN_ADVICE) == 0 && !current->flush &&
                     !FlowIsBypassed(flow) && !sw_flow_state(flow);
    if (!current->plain)
        attend_to(flow, packet);
}

static void on_flow_found(ThreadVars *tv, Flow *flow, Packet *packet, void *unused)
{
    (void)tv;
    (void)unused;
    if (current && current->packet == packet)
        on_advised_flow(flow, packet);
    else if (!current && sw_flow_state(flow))
        sw_gap_packet(flow, packet, sw_standby_advice.flags, 0);
}

/* Most packets leave nothing to do after detection either. */
static bool needs_attention(ThreadVars *tv, void *unused, const Packet *packet)
{
    (void)tv;
    (void)unused;
    if (!packet->flow)
        return false;
    if (!current)
        return packet->alerts.cnt > 0 || sw_any_flow_has_state();
    return current->packet != packet || !current->plain || current->lag > 0 ||
           sw_marks_of(packet->flow) != 0;
}

static int after_detection(ThreadVars *tv, void *unused, const Packet *logged)
{
    Packet *packet = (Packet *)logged; /* still this thread's own; the alerts must be edited */
    Flow *flow = packet->flow;
    const SwFlowState *state = sw_flow_state(flow);

    (void)tv;
    (void)unused;
    if (state && state->holed)
        sw_filter_alerts_of_hole(packet, state);
    if (state && state->holed && packet->pkt_src == PKT_SRC_FFR)
        sw_packet_log_suppress(packet);
    sw_give_alert_to_archive(packet);
    if (!current && packet->alerts.cnt > 0)
        sw_give_feedback(packet, &(SwPacketMeta){ 0 }, 0);
    if (!current || current->packet != packet)
        return 0;
    if (current->flush) {
        sw_veto_end(&current->flush->veto, flow);
        sw_filter_alerts_of_flush(packet);
        sw_packet_log_suppress(packet);
    }

    const unsigned marks = sw_marks_of(flow);
    if (marks && !(current->meta.advice.flags & SW_ADVICE_TUNNEL))
        sw_give_feedback(
            packet, &current->meta,
            marks & ~sw_gate_mark(current->meta.outlet->gate, current->meta.advice.slot, marks));
    if (current->hold)
        sw_hold(flow);
    else
        sw_hold_if_lagging(flow, current->lag);
    return 0;
}

static bool was_suppressed(ThreadVars *tv, void *unused, const Packet *packet)
{
    (void)tv;
    (void)unused;
    return sw_packet_log_is_suppressed(packet);
}

static int after_logging(ThreadVars *tv, void *unused, const Packet *logged)
{
    Packet *packet = (Packet *)logged;

    (void)tv;
    (void)unused;
    sw_packet_log_restore(packet);
    if (current && current->packet == packet)
        sw_flush_end(current->flush, packet);
    return 0;
}

static int64_t thread_cpu_time(void)
{
    return sw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Returns whether its flow had the mark already. */
static bool mark_costly(const Inspection *inspection)
{
    const SwPacketMeta *meta = &inspection->meta;

    if (!(meta->advice.flags & SW_ADVICE_STANDBY))
        return sw_gate_mark(meta->outlet->gate, meta->advice.slot, SW_MARK_COSTLY) & SW_MARK_COSTLY;
    sw_gate_end_standby(meta->outlet->gate);
    return sw_recall_note_costly(sw_engine_id(inspection->packet));
}

static void check_cost(const Inspection *inspection, int64_t start, int64_t end)
{
    const SwCostlyParams *costly = &sw_live_config()->costly;
    const SwTime spent = sw_stopwatch_excess(stopwatch, costly, start, end, thread_cpu_time);
    /* The address is stored as the gate stores it: IPv4 in the first 4 bytes, then zeros. */
    const uint8_t *sender = inspection->packet->src.addr_data8;

    if (spent > 0 &&
        sw_stopwatch_convicts(stopwatch, costly, sw_hash(&sw_plugin.runtime.shared.key, sender, 16),
                              spent, end) &&
        !mark_costly(inspection))
        sw_offenders_strike(&sw_plugin.runtime.shared.offenders, sender, end / 1000);
}

/* Workers may overwrite each other's update, which an average survives. */
static void average_cost(SwOutlet *outlet, int64_t cost_ns)
{
    const int64_t before = atomic_load_explicit(&outlet->cost_ns, memory_order_relaxed);

    atomic_store_explicit(&outlet->cost_ns,
                          (uint32_t)((15 * before + SW_MIN(cost_ns, INT32_MAX)) / 16),
                          memory_order_relaxed);
}

static TmEcode run(ThreadVars *tv, Packet *packet, void *engine, Inspection *inspection)
{
    inspection->packet = packet;
    inspection->engine = engine;
    current = inspection;
    const TmEcode result = engine_inspect(tv, packet, engine);
    current = NULL;
    return result;
}

/* The packet stands for `weight` of them. */
SW_RARE static TmEcode run_timed(ThreadVars *tv, Packet *packet, void *engine,
                                 Inspection *inspection, int64_t weight)
{
    const SwConfig *config = sw_live_config();
    const bool quarantines = sw_config_uses_quarantine(config);
    SwOutlet *outlet = inspection->meta.outlet;
    const int64_t start = sw_clock_ns(CLOCK_MONOTONIC);
    int64_t begun = start;

    /* A CPU quota stops a thread as it reads its CPU clock, and a sample must not multiply that. */
    if (quarantines && sw_stopwatch_start(stopwatch, &config->costly, start, thread_cpu_time) &&
        weight > 1)
        begun = sw_clock_ns(CLOCK_MONOTONIC);
    const TmEcode result = run(tv, packet, engine, inspection);
    const int64_t end = sw_clock_ns(CLOCK_MONOTONIC);

    if (!sw_plugin.simulated) {
        sw_gate_charge(outlet->gate, inspection->meta.advice.fate, weight * (end - begun));
        sw_give_time_to_causes(packet, weight * (end - begun));
    }
    if (outlet->remote)
        average_cost(outlet, end - start);
    else
        outlet->timed_until = end / 1000;
    if (quarantines)
        check_cost(inspection, start, end);
    return result;
}

/* Gaps are random, since a fixed one could fall in step with a flow's data and ACKs. */
static TmEcode run_sampled(ThreadVars *tv, Packet *packet, void *engine, Inspection *inspection)
{
    if (!(inspection->meta.advice.flags & SW_ADVICE_CALM) || inspection->lag > NOTABLE_LAG)
        return run_timed(tv, packet, engine, inspection, 1);
    if (until_sample-- > 0)
        return run(tv, packet, engine, inspection);
    stopwatch->seed = sw_rehash(stopwatch->seed, 0);
    until_sample = sw_hash_index(stopwatch->seed, 2 * SAMPLE_GAP - 1);
    return run_timed(tv, packet, engine, inspection, SAMPLE_GAP);
}

/* Takes the flow locked, and returns it locked again, unless it has gone in between. */
static Flow *flush_flow(ThreadVars *tv, SwOutlet *outlet, Flow *flow, SwEngineId id,
                        const SwNotice *notice)
{
    const SwFlowState *state = sw_flow_state(flow);

    if (state && (state->in_hole || state->severed))
        return flow;

    const bool was_held = sw_hold_release(flow);
    Packet *packets[SW_FLUSH_MAX_PACKETS];
    const unsigned count = sw_flush_packets(flow, flow->lastts, packets);
    SwFlush flush;
    Inspection inspection = {
        .meta = { outlet,
                  { .slot = notice->slot,
                    .waited_ms = notice->waited_ms,
                    .flags = (notice->waited_ms > 0 ? SW_ADVICE_WAITED : 0) |
                             (notice->flags & SW_NOTICE_PROMOTED ? SW_ADVICE_PROMOTED : 0) } },
        .flush = &flush,
    };

    if (was_held)
        sw_hold(flow);
    FLOWLOCK_UNLOCK(flow);
    for (unsigned i = 0; i < count; i++) {
        flush.active = false;
        flush.veto.stored_count = 0;
        run_timed(tv, packets[i], SC_ATOMIC_GET(tv->tm_flowworker->slot_data), &inspection, 1);
        TmqhOutputPacketpool(tv, packets[i]);
    }
    return sw_flow_lock(id);
}

SW_RARE void sw_worker_notify(ThreadVars *tv, SwOutlet *outlet, const SwNotice *notice,
                              SwEngineId id, SwTime lag)
{
    const SwConfig *config = sw_live_config();
    const bool cut = notice->flags & SW_NOTICE_CUT;
    Flow *flow = sw_flow_lock(id);

    if (flow && cut && !config->dry_run)
        flow = flush_flow(tv, outlet, flow, id, notice);
    if (!flow)
        return;

    SwFlowState *state = notice->loss.any ? sw_flow_state_ensure(flow) : NULL;
    if (state)
        sw_loss_add(&state->loss, &notice->loss);
    if (cut && config->dry_run)
        sw_dry_run_note_cut(flow, notice->cut);
    else if (cut)
        sw_gap_cut(flow, notice->cut, sw_config_has(config, SW_FIXED_LIMIT));
    if (notice->flags & SW_NOTICE_ALIVE)
        sw_hold_note_packet(flow, sw_time_to_sc(notice->timestamp));
    if (notice->flags & SW_NOTICE_HOLD)
        sw_hold(flow);
    if (notice->flags & SW_NOTICE_RELEASE)
        sw_hold_release(flow);
    if (notice->flags & SW_NOTICE_END)
        sw_hold_end_flow(flow);
    else
        sw_hold_if_lagging(flow, lag);
    FLOWLOCK_UNLOCK(flow);
}

/* For a cut that no notice announces: one made among stored packets, or in a flow with no entry. */
SW_RARE static void cut_here(ThreadVars *tv, const Inspection *inspection, SwEngineId flow,
                             unsigned sides)
{
    const SwPacketAdvice *advice = &inspection->meta.advice;
    const SwNotice notice = { SW_NOTICE_CUT |
                                  (advice->flags & SW_ADVICE_PROMOTED ? SW_NOTICE_PROMOTED : 0),
                              .cut = (uint8_t)sides, .slot = advice->slot,
                              .waited_ms = advice->waited_ms };

    sw_worker_notify(tv, inspection->meta.outlet, &notice, flow, inspection->lag);
}

static TmEcode inspect_advised(ThreadVars *tv, Packet *packet, void *engine, Inspection *inspection)
{
    const SwPacketAdvice *advice = &inspection->meta.advice;
    const SwEngineId flow = sw_engine_id(packet);

    if (flow.check == 0)
        return run_sampled(tv, packet, engine, inspection);

    /* The gate cannot say whether a pause came before a whole datagram, or in a tunnel's flow. */
    if (((advice->flags & (SW_ADVICE_AFTER_PAUSE | SW_ADVICE_TUNNEL)) ||
         (packet->flags & PKT_REBUILT_FRAGMENT)) &&
        ((advice->flags & SW_ADVICE_WAITED) || inspection->lag > 0))
        sw_hold_honour_timeout(packet);
    if (((advice->flags & SW_ADVICE_AFTER_HOLE) ||
         ((advice->flags & SW_ADVICE_SPARED) && advice->cut)) &&
        PacketIsTCP(packet) && !sw_plugin.config.dry_run)
        cut_here(tv, inspection, flow, advice->cut);

    const TmEcode result = run_sampled(tv, packet, engine, inspection);
    if (advice->flags & SW_ADVICE_LAST)
        cut_here(tv, inspection, flow, SW_BOTH_SIDES);
    return result;
}

static void note_lag(Inspection *inspection)
{
    SwPacketAdvice *advice = &inspection->meta.advice;

    inspection->lag = sw_meta_age(&inspection->meta, sw_clock_coarse());
    /* What was on its way to a worker that stalled has waited too. */
    if (inspection->lag > LONG_LAG && !sw_plugin.config.dry_run) {
        advice->flags |= SW_ADVICE_WAITED;
        advice->waited_ms += (uint32_t)(inspection->lag / SW_MS);
    }
}

SW_RARE SW_FLATTEN static TmEcode inspect_any(ThreadVars *tv, Packet *packet, void *engine)
{
    Inspection inspection = { 0 };
    TmEcode result = TM_ECODE_OK;

    sw_rule_reader_poll(engine, false);
    if (delivery && !PKT_IS_PSEUDOPKT(packet))
        inspection.meta =
            (SwPacketMeta){ delivery->outlet,
                            sw_outlet_advise(delivery->outlet, delivery->advice, packet),
                            .sent_ms = delivery->sent_ms & SW_META_TIME_MASK };
    else if (own_outlet && !PKT_IS_PSEUDOPKT(packet))
        inspection.meta =
            (SwPacketMeta){ own_outlet,
                            .advice = { SW_NO_SLOT, .flags = sw_standby_advice.flags } };
    else if (!tv->inq || !sw_meta_read(packet, &inspection.meta))
        return engine_inspect(tv, packet, engine);

    SwOutlet *outlet = inspection.meta.outlet;
    if (outlet->remote && !sw_plugin.offline)
        note_lag(&inspection);
    if (inspection.meta.notice) {
        SwFlowNotice sent;
        memcpy(&sent, GET_PKT_DATA(packet), sizeof(sent));
        sw_worker_notify(tv, outlet, &sent.notice, sent.flow, inspection.lag);
    } else {
        result = inspect_advised(tv, packet, engine, &inspection);
    }
    if (!outlet->worker_decodes)
        atomic_fetch_add_explicit(&outlet->finished, 1, memory_order_release);
    return result;
}

/* A packet that has skipped its gate needs nothing, unless it is the one to be timed. */
static TmEcode inspect(ThreadVars *tv, Packet *packet, void *engine)
{
    if (delivery || !own_outlet || until_sample == 0 || PKT_IS_PSEUDOPKT(packet))
        return inspect_any(tv, packet, engine);
    until_sample--;
    return engine_inspect(tv, packet, engine);
}

void sw_worker_expect_skips(SwOutlet *outlet)
{
    own_outlet = outlet;
}

bool sw_worker_deliver(ThreadVars *tv, TmSlot *decode, Packet *packet, SwOutlet *outlet,
                       const SwAdvice *advice, uint32_t sent_ms)
{
    sw_outlet_expect(outlet, advice);
    delivery = &(Delivery){ outlet, advice, sent_ms };
    const bool delivered = TmThreadsSlotProcessPkt(tv, decode, packet) == TM_ECODE_OK;
    delivery = NULL;
    return delivered;
}

static TmEcode thread_init(ThreadVars *tv, const void *arguments, void **engine)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    /* The first moment at which the command socket is sure to have been set up. */
    pthread_once(&once, sw_commands_register);
    stopwatch = calloc(1, sizeof(*stopwatch));
    if (!stopwatch)
        return TM_ECODE_FAILED;
    stopwatch->seed = sw_hash(&sw_plugin.runtime.shared.key, &tv->id, sizeof(tv->id));

    const TmEcode result = engine_thread_init(tv, arguments, engine);
    sw_memcaps_add_worker(tv);
    if (result == TM_ECODE_OK)
        sw_rule_reader_poll(*engine, true);
    return result;
}

static TmEcode thread_deinit(ThreadVars *tv, void *engine)
{
    /* The backlog is saved by now, and Suricata is about to free what a status reads. */
    sw_commands_stop();
    sw_memcaps_remove_worker(tv);
    free(stopwatch);
    return engine_thread_deinit(tv, engine);
}

void sw_worker_register(void)
{
    if (!SCFlowRegisterInitCallback(on_new_flow, NULL) ||
        !SCFlowRegisterUpdateCallback(on_flow_found, NULL) ||
        SCOutputRegisterPacketLogger(LOGGER_USER, "spillway", after_detection, needs_attention,
                                     NULL, sw_no_thread_data, NULL) != 0)
        FatalError("cannot register with the flow worker");
}

void sw_worker_hook(void)
{
    TmModule *module = &tmm_modules[TMM_FLOWWORKER];

    /* Suricata's own loggers are in place by now, so this one runs last. */
    if (SCOutputRegisterPacketLogger(LOGGER_USER, "spillway-last", after_logging, was_suppressed,
                                     NULL, sw_no_thread_data, NULL) != 0)
        FatalError("cannot register with the flow worker");
    sw_marks_init();
    engine_inspect = module->Func;
    engine_thread_init = module->ThreadInit;
    engine_thread_deinit = module->ThreadDeinit;
    module->ThreadDeinit = thread_deinit;
    module->Func = inspect;
    module->ThreadInit = thread_init;
}
