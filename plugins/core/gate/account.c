/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/account.h"

#include "core/gate/context.h"

/* A report also keeps its flow alive, so this is well within the engine's shortest timeout. */
#define REPORT_DELAY (250 * SW_MS)

static void close_account(SwGate *gate, SwFlow *flow)
{
    if (flow->account != 0)
        sw_account_close(&gate->accounts, sw_account_at(&gate->accounts, flow->account));
    flow->account = 0;
}

static bool send_notice(SwGate *gate, const SwFlow *flow, SwNotice *notice)
{
    notice->slot = sw_flow_slot(&gate->table, flow);
    if (flow->promoted && (notice->flags & SW_NOTICE_CUT))
        notice->flags |= SW_NOTICE_PROMOTED;
    return gate->setup.host.notify(gate->setup.host.context, notice);
}

void sw_notify(SwGate *gate, SwFlow *flow, SwNotice notice)
{
    /* With reused ports, the engine may still be at the earlier connection. */
    SwAccount *account = flow->account != 0 && (flow->next_serial != 0 || flow->waiting == 0)
                             ? sw_account_at(&gate->accounts, flow->account)
                             : NULL;

    if (!flow->known || (notice.flags == 0 && !account))
        return;
    if (account) {
        notice.loss = account->loss;
        notice.timestamp = SW_MAX(notice.timestamp, account->timestamp);
        notice.flags |= SW_NOTICE_ALIVE;
    }

    const bool sent = send_notice(gate, flow, &notice);
    if (account && sent)
        close_account(gate, flow);
    else if (account)
        sw_account_schedule(&gate->accounts, account, gate->now + REPORT_DELAY);
}

void sw_count_discards(SwGate *gate, SwAmount amount, SwReason reason)
{
    sw_amount_add(&gate->counts.discarded, amount.packets, amount.bytes);
    gate->counts.discarded_for[reason] += amount.packets;
}

static void report_alone(SwGate *gate, const SwFlow *flow, const SwLoss *loss, SwTime timestamp)
{
    if (flow->known)
        send_notice(gate, flow,
                    &(SwNotice){ SW_NOTICE_ALIVE, .timestamp = timestamp, .loss = *loss });
}

void sw_enter_loss(SwGate *gate, SwFlow *flow, const SwLoss *loss, SwTime timestamp)
{
    flow->holed = true;
    if (flow->account == 0)
        flow->account = sw_account_open(&gate->accounts, sw_flow_slot(&gate->table, flow),
                                        gate->now + REPORT_DELAY) &
                        SW_MAX_ACCOUNTS;
    if (flow->account == 0) {
        report_alone(gate, flow, loss, timestamp);
        return;
    }

    SwAccount *account = sw_account_at(&gate->accounts, flow->account);
    sw_loss_add(&account->loss, loss);
    account->timestamp = SW_MAX(account->timestamp, timestamp);
}

void sw_start_flow(SwGate *gate, SwFlow *entry, uint64_t hash)
{
    if (entry->account != 0) {
        const SwAccount *account = sw_account_at(&gate->accounts, entry->account);

        report_alone(gate, entry, &account->loss, account->timestamp);
    }
    close_account(gate, entry);
    if (gate->context && entry->known)
        sw_context_forget(gate, entry);
    sw_flow_table_assign(&gate->table, entry, hash);
}

SwFlow *sw_flow_of_tunnel(SwGate *gate, const SwTunnel *tunnel, const SwFlow *inner)
{
    if (tunnel->length == 0)
        return NULL;

    /* Other packets on the tunnel's ports are a flow with a head and a tail, which this is not. */
    const uint64_t hash = sw_rehash(sw_tuple_hash(&gate->labeller.key, &tunnel->tuple), 0);
    SwFlow *flow = sw_flow_table_find(&gate->table, hash);
    if (!flow && (flow = sw_flow_table_victim(&gate->table, hash, gate->now))) {
        if (flow == inner || (flow->tunnel && flow->seen_ms == sw_flow_time(gate->now)))
            return NULL;
        sw_start_flow(gate, flow, hash);
        flow->tunnel = true;
        flow->packets = flow->next_serial = 1;
        flow->seen_ms = sw_flow_time(gate->now);
    }
    return flow;
}

/* Returns the length of the packet within them. */
static uint32_t write_off_tunnels(SwGate *gate, const SwFlow *inner, const SwFrame *frame,
                                  SwReason reason)
{
    const SwTunnels tunnels = sw_parse_tunnels(frame, &gate->config->parse);

    for (const SwTunnel *tunnel = tunnels.list; tunnel < tunnels.list + SW_MAX_TUNNELS; tunnel++) {
        SwFlow *flow = sw_flow_of_tunnel(gate, tunnel, inner);
        SwLoss loss = { .reason = reason, .any = true };

        loss.sent[tunnel->sender] = (SwAmount){ 1, tunnel->length };
        if (flow)
            sw_enter_loss(gate, flow, &loss, frame->origin.timestamp);
    }
    return tunnels.inner_length;
}

void sw_enter_gap(SwGate *gate, const SwGap *gap)
{
    if (gate->setup.host.report_gaps)
        sw_gaps_add(gate->gaps, &gate->labeller.key, gap);
}

void sw_enter_gap_of(SwGate *gate, const SwFlow *flow, const SwFrame *frame,
                     const SwHeaders *headers, SwReason reason)
{
    const SwTime timestamp = frame->origin.timestamp;
    SwHeaders parsed;

    if (!gate->setup.host.report_gaps)
        return;
    if (!headers) {
        sw_parse(frame, &gate->config->parse, &parsed);
        headers = &parsed;
    }
    sw_enter_gap(gate,
                 &(SwGap){ sw_hosts_of(&headers->tuple, flow ? flow->client : headers->sender),
                           (uint8_t)reason, .amount = { 1, sw_frame_length(frame) }, timestamp,
                           timestamp });
}

void sw_report_record(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                      const SwHeaders *headers, SwReason reason)
{
    SwLoss loss = {
        .payload = record->payload, .offset = record->depth, .reason = reason, .any = true
    };
    SwAmount *amount = &loss.sent[record->side];

    sw_enter_gap_of(gate, flow, frame, headers, reason);
    *amount = (SwAmount){ 1, record->length };
    if (record->flags & SW_RECORD_TUNNELLED)
        amount->bytes = write_off_tunnels(gate, flow, frame, reason);
    /* The engine counts a datagram once, when it has put it together. */
    if (record->flags & SW_RECORD_FOLLOWS)
        *amount = (SwAmount){ 0, record->payload };
    if (!flow || (flow->refused && !flow->known))
        return;
    if (flow->generation == record->generation)
        sw_enter_loss(gate, flow, &loss, record->origin.timestamp);
    else
        report_alone(gate, flow, &loss, record->origin.timestamp);
}

void sw_report_run(SwGate *gate, const SwRun *run, SwReason reason)
{
    const SwAmount amount = sw_run_amount(run);
    SwFlow *flow = run->simple ? sw_flow_at(&gate->table, run->slot) : NULL;
    const SwLoss loss = sw_loss_of_run(run, reason);

    if (amount.packets == 0)
        return;
    sw_enter_gap(gate, &(SwGap){ flow ? run->hosts : (SwHosts){ .ip_version = 0 }, (uint8_t)reason,
                                 .amount = amount, run->earliest, run->latest });
    if (flow && (flow->known || !flow->refused))
        sw_enter_loss(gate, flow, &loss, run->latest);
}

void sw_account_drop(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame,
                     const SwHeaders *headers, SwReason reason)
{
    sw_count_discards(gate, (SwAmount){ 1, record->length }, reason);
    sw_report_record(gate, flow, record, frame, headers, reason);
}

void sw_report_losses(SwGate *gate)
{
    SwAccount *account;

    while ((account = sw_accounts_next(&gate->accounts, gate->now))) {
        SwFlow *flow = sw_flow_at(&gate->table, account->slot);

        /* While packets wait, the flow is held, and the report follows the last of them. */
        sw_account_schedule(&gate->accounts, account, SW_NEVER);
        if (flow->waiting == 0 || flow->tunnel)
            sw_notify(gate, flow, (SwNotice){ 0 });
        if (flow->waiting == 0 && !flow->known)
            close_account(gate, flow);
    }
}

void sw_settle_account(SwGate *gate, SwFlow *flow)
{
    sw_notify(gate, flow, (SwNotice){ 0 });
    close_account(gate, flow);
}

bool sw_report_gaps(SwGate *gate, uint32_t most)
{
    const SwHost *host = &gate->setup.host;
    SwGapBatch batch;
    bool ended = false;

    for (uint32_t taken = 0; !ended && taken < most; taken += SW_GAPS_A_BATCH) {
        ended = sw_gaps_take(gate->gaps, &batch);
        if (batch.count == 0 || host->report_gaps(host->context, &batch))
            continue;
        for (uint32_t i = 0; i < batch.count; i++)
            sw_enter_gap(gate, &batch.list[i]);
        return false;
    }
    return ended;
}
