/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/recall.h"

#include "suricata/engine/marks.h"
#include "suricata/engine/plugin.h"

/* The byte count, less headers, says how often the sequence numbers have wrapped. */
static uint64_t sent_in(const TcpStream *stream, uint64_t estimate)
{
    const uint32_t low = stream->next_seq != 0 && stream->next_seq != stream->isn
                             ? stream->next_seq - stream->isn - 1
                             : 0;

    return estimate > low ? low + ((estimate - low + (UINT64_C(1) << 31)) >> 32 << 32) : low;
}

static SwConnection connection_of(const Flow *flow, const TcpSession *session, unsigned client)
{
    const TcpStream *streams[] = { &session->client, &session->server };
    const bool closed = session->state == TCP_TIME_WAIT || session->state == TCP_LAST_ACK ||
                        session->state >= TCP_CLOSING;
    SwConnection connection = { session->client.isn, .closed = closed };

    /* The engine's numbers stand still once it bypasses a flow, or believes a forged end. */
    if (closed || flow->flow_state == FLOW_STATE_LOCAL_BYPASSED)
        return connection;
    for (unsigned to_client = 0; to_client < 2; to_client++) {
        const TcpStream *stream = streams[to_client];
        const unsigned side = client ^ to_client;
        const bool missed_some =
            stream->last_ack != 0 && SEQ_GT(stream->last_ack, stream->next_seq);

        connection.anchored |= (unsigned)(stream->next_seq != 0) << side;
        connection.next_seq[side] = missed_some ? stream->last_ack : stream->next_seq;
    }
    return connection;
}

bool sw_recall(SwEngineId id, const SwFrame *frame, const SwHeaders *headers, SwRecalled *recalled)
{
    Flow *flow = sw_flow_lock(id);

    if (!flow)
        return false;

    /* The engine counts whole frames, and of a tunnel only what is inside. */
    const uint64_t length = headers->tunnelled
                                ? sw_parse_tunnels(frame, &sw_plugin.config.parse).inner_length
                                : frame->length;
    const uint64_t overhead = length - SW_MIN(headers->payload, length);
    const TcpSession *session = flow->proto == IPPROTO_TCP ? flow->protoctx : NULL;
    const uint64_t bytes[] = { flow->todstbytecnt, flow->tosrcbytecnt };
    const uint32_t packets[] = { flow->todstpktcnt, flow->tosrcpktcnt };

    *recalled = (SwRecalled){
        packets[0] + packets[1],
        .client = sw_client_side(flow),
        .marks = sw_marks_of(flow),
        .latest_timestamp = sw_time_from_sc(flow->lastts),
        .controls_ftp = flow->alproto == ALPROTO_FTP,
    };
    if (session)
        recalled->connection = connection_of(flow, session, recalled->client);
    if (sw_flow_state(flow) && sw_flow_state(flow)->costly)
        recalled->marks |= SW_MARK_COSTLY;
    for (unsigned to_client = 0; to_client < 2; to_client++) {
        const uint64_t payload =
            bytes[to_client] - SW_MIN(overhead * packets[to_client], bytes[to_client]);

        recalled->spoke |= (unsigned)(packets[to_client] > 0) << (recalled->client ^ to_client);
        recalled->sent[recalled->client ^ to_client] =
            session ? sent_in(to_client ? &session->server : &session->client, payload) : payload;
    }
    FLOWLOCK_UNLOCK(flow);
    /* The engine infers a silent side's number from ACKs, but that side sends none in return. */
    recalled->connection.anchored &= recalled->spoke;
    return true;
}

bool sw_recall_note_costly(SwEngineId id)
{
    Flow *flow = sw_flow_lock(id);
    SwFlowState *state = flow ? sw_flow_state_ensure(flow) : NULL;
    const bool known = !state || state->costly;

    if (state)
        state->costly = true;
    if (flow)
        FLOWLOCK_UNLOCK(flow);
    return known;
}
