/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/hold.h"

#include "core/base/clock.h"
#include "suricata/engine/plugin.h"

/* Beyond max-delay. It is wide enough for a clock that is set right. */
#define MARGIN         (25 * 3600 * SW_SECOND)
#define NEGLIGIBLE_LAG (100 * SW_MS)
/* A file's clock may leap by any amount while a packet waits. */
#define OFFLINE_HOLD_END (INT32_MAX * SW_SECOND)

static void hold_until(Flow *flow, SwTime end, bool leased)
{
    SwFlowState *state = sw_flow_state_ensure(flow);

    if (!state)
        return;
    if (!state->held)
        state->true_lastts = flow->lastts;
    state->held = true;
    state->leased = leased;
    flow->lastts = sw_time_to_sc(end);
}

void sw_hold(Flow *flow)
{
    hold_until(flow,
               sw_plugin.offline ? OFFLINE_HOLD_END
                                 : sw_clock_coarse_wall() + sw_live_config()->max_delay + MARGIN,
               false);
}

void sw_hold_if_lagging(Flow *flow, SwTime lag)
{
    const SwFlowState *state = lag > NEGLIGIBLE_LAG ? sw_flow_state_ensure(flow) : NULL;

    if (!state || (state->held && !state->leased))
        return;

    /* The clock may be behind the timestamps, and be set right while the lease runs. */
    const SwTime last = sw_time_from_sc(state->held ? state->true_lastts : flow->lastts);
    hold_until(flow, SW_MAX(sw_clock_wall(), last) + lag, true);
}

/* It skips a bucket until the time at which it last thought a flow could end. */
static void call_flow_manager(const Flow *flow)
{
    if (flow->fb)
        SC_ATOMIC_SET(flow->fb->next_ts, 0);
}

bool sw_hold_release(Flow *flow)
{
    SwFlowState *state = sw_flow_state(flow);

    if (!state || !state->held)
        return false;
    state->held = false;
    flow->lastts = state->true_lastts;
    call_flow_manager(flow);
    return !state->leased;
}

void sw_hold_end_flow(Flow *flow)
{
    flow->timeout_policy = 0;
    call_flow_manager(flow);
}

void sw_hold_note_packet(Flow *flow, SCTime_t timestamp)
{
    SwFlowState *state = sw_flow_state(flow);
    SCTime_t *last = state && state->held ? &state->true_lastts : &flow->lastts;

    if (SCTIME_CMP_GT(timestamp, *last))
        *last = timestamp;
}

SW_RARE void sw_hold_honour_timeout(const Packet *packet)
{
    Flow *flow = sw_flow_lock(sw_engine_id(packet));

    if (!flow)
        return;
    const SwFlowState *state = sw_flow_state(flow);
    if (state && state->held &&
        sw_time_from_sc(packet->ts) >=
            sw_time_from_sc(state->true_lastts) + flow->timeout_policy * SW_SECOND)
        sw_hold_release(flow);
    FLOWLOCK_UNLOCK(flow);
}

/* A flow can end while held: at shutdown, or forced out at flow.memcap. */
static int before_flow_is_logged(ThreadVars *tv, void *unused, Flow *flow)
{
    SwFlowState *state = sw_flow_state(flow);

    (void)tv;
    (void)unused;
    if (!state || !state->held)
        return 0;
    state->held = false;
    flow->lastts = state->true_lastts;
    if (flow->flow_end_flags & FLOW_END_FLAG_FORCED)
        sw_plugin.held_flows_evicted++;
    return 0;
}

void sw_hold_register(void)
{
    /* Loggers run in the order they were registered, and Suricata's own come later. */
    if (SCOutputRegisterFlowLogger("spillway", before_flow_is_logged, NULL, sw_no_thread_data,
                                   NULL) != 0)
        FatalError("cannot register a flow logger");
}
