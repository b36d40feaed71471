/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/gate/quarantine.h"

/* After one costly flow there may be others, which a sample of packets would miss. */
#define VIGILANCE (3 * SW_SECOND)

bool sw_check_quarantine(SwGate *gate, SwFlow *flow, const SwRecord *record, const SwFrame *frame)
{
    SwHeaders headers;

    /* An FTP connection would be overtaken there by the other of its pair. */
    if (!flow || ((gate->control.passing || flow->ftp) && !flow->quarantined))
        return false;
    if (flow->quarantined)
        return true;

    const bool costly = sw_flow_marks(&gate->table, record->slot) & SW_MARK_COSTLY;
    /* Up to its first payload, a flow may yet turn out to come from an offender. */
    const bool fresh =
        record->depth == 0 && sw_offenders_any(&gate->setup.shared->offenders, gate->now);
    if (!(costly || fresh) || !sw_parse(frame, &gate->config->parse, &headers))
        return false;
    if (!costly && (gate->config->classes.list[flow->traffic_class].priority == SW_PRIORITY_HIGH ||
                    !sw_offenders_include(&gate->setup.shared->offenders,
                                          headers.tuple.address[flow->client], gate->now)))
        return false;

    SwFlowEvent event = {
        .kind = costly ? SW_EVENT_COSTLY_FLOW : SW_EVENT_COSTLY_SOURCE,
        .tuple = headers.tuple,
        .client = flow->client,
        .start = frame->origin.timestamp,
    };
    flow->quarantined = true;
    gate->idle = false;
    gate->counts.flows_quarantined++;
    sw_control_time_until(&gate->control, gate->now + VIGILANCE);
    sw_flow_events_quarantined(&gate->events, &event, gate->now);
    return true;
}
