/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/stream_gap.h"

#include "suricata/engine/transactions.h"

#define BOTH_SIDES (STREAM_TOSERVER | STREAM_TOCLIENT)
/* Beyond this, sequence numbers no longer tell ahead from behind. */
#define MAX_HOLE (1U << 30)

typedef struct {
    TcpStream *sender;
    TcpStream *receiver;
    uint8_t side;
    uint32_t seq;
    uint32_t end;
    uint32_t ack;
    bool has_ack;
} Segment;

static Segment segment_of(TcpSession *session, const Packet *packet)
{
    const TCPHdr *header = PacketGetTCP(packet);
    const bool to_server = PKT_IS_TOSERVER(packet);

    return (Segment){
        .sender = to_server ? &session->client : &session->server,
        .receiver = to_server ? &session->server : &session->client,
        .side = to_server ? STREAM_TOSERVER : STREAM_TOCLIENT,
        .seq = ntohl(header->th_seq),
        .end = ntohl(header->th_seq) + packet->payload_len,
        .ack = ntohl(header->th_ack),
        .has_ack = header->th_flags & TH_ACK,
    };
}

/* `context` points to the directions in which rules are to pass over what is unfinished. */
static bool hide_unfinished(Flow *flow, void *transaction, void *context)
{
    AppLayerTxData *data = AppLayerParserGetTxData(flow->proto, flow->alproto, transaction);

    for (int to_client = 0; to_client < 2; to_client++) {
        const uint8_t direction = to_client ? STREAM_TOCLIENT : STREAM_TOSERVER;
        const uint8_t flag = to_client ? APP_LAYER_TX_INSPECTED_TC : APP_LAYER_TX_INSPECTED_TS;

        if (AppLayerParserGetStateProgress(flow->proto, flow->alproto, transaction, direction) <
            AppLayerParserGetStateProgressCompletionStatus(flow->alproto, direction))
            data->flags =
                *(const uint8_t *)context & direction ? data->flags | flag : data->flags & ~flag;
    }
    return false;
}

/* At the end of a flow, the engine would take half a message for a whole one. */
static void hide(Flow *flow, uint8_t directions)
{
    sw_visit_transactions(flow, hide_unfinished, &directions);
}

static void free_stream(TcpStream *stream)
{
    stream->flags |= STREAMTCP_STREAM_FLAG_NOREASSEMBLY | STREAMTCP_STREAM_FLAG_NEW_RAW_DISABLED |
                     STREAMTCP_STREAM_FLAG_DISABLE_RAW;
    StreamTcpReturnStreamSegments(stream);
    StreamingBufferClear(&stream->sb, &stream_config.sbcnf);
}

static void sever(Flow *flow, TcpSession *session, SwFlowState *state)
{
    if (state->severed)
        return;
    state->severed = true;
    state->suspended = false;
    hide(flow, BOTH_SIDES);
    StreamTcpDisableAppLayer(flow);
    free_stream(&session->client);
    free_stream(&session->server);
    /* So that the next packet logs the transactions that will now never finish. */
    flow->flags |= FLOW_TS_APP_UPDATED | FLOW_TC_APP_UPDATED;
}

void sw_gap_cut(Flow *flow, unsigned sides, bool final)
{
    TcpSession *session =
        flow->proto == IPPROTO_TCP && !FlowIsBypassed(flow) ? flow->protoctx : NULL;
    SwFlowState *state = session ? sw_flow_state_ensure(flow) : NULL;

    if (!state)
        return;
    state->in_hole = state->holed = true;
    state->cut = sw_directions_of(flow, sides);
    if (final && state->cut == BOTH_SIDES) {
        sever(flow, session, state);
        return;
    }
    if (final && state->cut != 0)
        free_stream(state->cut == STREAM_TOSERVER ? &session->client : &session->server);
    hide(flow, BOTH_SIDES);
    if (!(session->flags & STREAMTCP_FLAG_APP_LAYER_DISABLED)) {
        session->flags |= STREAMTCP_FLAG_APP_LAYER_DISABLED;
        state->suspended = true;
    }
}

static void snap_sender_to(const Segment *segment)
{
    TcpStream *sender = segment->sender;

    sender->next_seq = sender->last_ack = segment->seq;
    sender->next_win = segment->end + sender->window;
}

/* Makes the segment exactly the one that the engine expects. */
static void snap_to(const Segment *segment)
{
    TcpStream *receiver = segment->receiver;

    snap_sender_to(segment);
    if (segment->has_ack) {
        receiver->next_seq = receiver->last_ack = segment->ack;
        receiver->next_win = segment->ack + receiver->window;
    }
}

/* Makes the segment acceptable, and leaves room for what was in flight around it. */
static void stretch_to(const Segment *segment, const TcpSession *session)
{
    TcpStream *sender = segment->sender;
    TcpStream *receiver = segment->receiver;

    sender->next_seq = SEQ_MAX(sender->next_seq, segment->seq);
    sender->next_win = SEQ_MAX(sender->next_win, segment->end);
    /* A half-closed connection measures its window from here instead. */
    if (session->state != TCP_ESTABLISHED)
        sender->last_ack = SEQ_MAX(sender->last_ack, segment->seq - sender->window);
    if (segment->has_ack) {
        receiver->next_seq = SEQ_MAX(receiver->next_seq, segment->ack);
        receiver->next_win = SEQ_MAX(receiver->next_win, segment->ack);
    }
}

static bool lies_beyond(const Segment *segment, uint32_t distance)
{
    /* The engine counts a FIN in some states and not in others. */
    return SEQ_GT(segment->seq, segment->sender->next_seq + 1 + distance) ||
           (segment->has_ack && SEQ_GT(segment->ack, segment->receiver->next_seq + 1 + distance));
}

static void resume(Flow *flow, TcpSession *session, SwFlowState *state, const Segment *segment)
{
    if ((state->loss.payload >= MAX_HOLE && state->cut == 0) || lies_beyond(segment, MAX_HOLE)) {
        sever(flow, session, state);
        snap_to(segment);
    } else if (session->state < TCP_ESTABLISHED) {
        sever(flow, session, state);
    }
    if (state->suspended)
        session->flags &= ~STREAMTCP_FLAG_APP_LAYER_DISABLED;
    if (!state->severed)
        hide(flow, state->cut);
    state->suspended = state->in_hole = false;
    state->unheard = state->raw_behind = BOTH_SIDES;
}

/* The engine would inspect the first data after a gap twice: once on the way to it. */
static void skip_raw_gap(SwFlowState *state, const Segment *segment)
{
    TcpStream *stream = segment->sender;

    if (!(state->raw_behind & segment->side) || segment->end == segment->seq || state->severed)
        return;
    state->raw_behind &= (uint8_t)~segment->side;
    if (SEQ_GT(segment->seq,
               STREAM_HAS_SEEN_DATA(stream) ? stream->segs_right_edge : stream->base_seq))
        stream->raw_progress_rel = segment->seq - stream->base_seq;
}

/* The other side may yet answer. */
static bool closes_cut_side_alone(const TcpSession *session, const Packet *packet, uint8_t cut)
{
    return session->state == TCP_ESTABLISHED && cut == STREAM_FLAGS_FOR_PACKET(packet) &&
           (PacketGetTCP(packet)->th_flags & (TH_FIN | TH_RST)) == TH_FIN;
}

static void mend_session(Flow *flow, SwFlowState *state, Packet *packet, unsigned advice,
                         uint8_t cut)
{
    TcpSession *session = flow->protoctx;
    const Segment segment = segment_of(session, packet);
    /* The gate has not vouched for the sequence numbers of these. */
    const bool unchecked = (advice & SW_ADVICE_STRAY) || (PacketGetTCP(packet)->th_flags & TH_SYN);

    if (state->in_hole || state->cut || state->unheard || session->state < TCP_ESTABLISHED)
        packet->flags |= PKT_STREAM_NO_EVENTS;
    if (unchecked)
        return;
    if ((state->in_hole || state->cut) && (advice & SW_ADVICE_SPARED)) {
        /* Out of its context, the payload could match a rule that the whole stream does not. */
        DecodeSetNoPayloadInspectionFlag(packet);
        if (!closes_cut_side_alone(session, packet, cut)) {
            sever(flow, session, state);
            snap_to(&segment);
            return;
        }
        free_stream(segment.sender);
        snap_sender_to(&segment);
    }
    state->in_hole |= state->cut != cut;
    state->cut = cut;
    if (state->in_hole)
        resume(flow, session, state, &segment);
    if (state->unheard || state->cut)
        stretch_to(&segment, session);
    if (segment.has_ack)
        state->unheard &= (uint8_t)~segment.side;
    skip_raw_gap(state, &segment);
}

/* A tracker without flow entries can miss a whole head, and never announce a cut. */
static bool follows_unannounced_hole(Flow *flow, const Packet *packet, unsigned advice)
{
    if (!(advice & SW_ADVICE_SPARED))
        return false;
    if (!flow->protoctx)
        return true;

    const Segment segment = segment_of(flow->protoctx, packet);
    return lies_beyond(&segment, 0);
}

void sw_gap_packet(Flow *flow, Packet *packet, unsigned advice, unsigned cut_sides)
{
    if (!PacketIsTCP(packet) || FlowIsBypassed(flow))
        return;
    /* The gate takes a SYN on reused ports for the old connection's, until it is answered. */
    if (!flow->protoctx && (PacketGetTCP(packet)->th_flags & (TH_SYN | TH_ACK)) == TH_SYN)
        return;

    const bool hole =
        (advice & SW_ADVICE_AFTER_HOLE) || follows_unannounced_hole(flow, packet, advice);
    SwFlowState *state = hole ? sw_flow_state_ensure(flow) : sw_flow_state(flow);
    if (state && hole)
        state->in_hole = state->holed = true;
    if (!state || !state->holed)
        return;
    if (flow->protoctx)
        mend_session(flow, state, packet, advice, sw_directions_of(flow, cut_sides));
    else
        packet->flags |= PKT_STREAM_NO_EVENTS;
}
