/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/flush.h"

#include "suricata/engine/transactions.h"

static bool is_open(const TcpSession *session)
{
    return session && (session->state == TCP_ESTABLISHED || session->state == TCP_FIN_WAIT1 ||
                       session->state == TCP_FIN_WAIT2 || session->state == TCP_CLOSE_WAIT);
}

/* Stops at the first hole: to acknowledge past it would announce a gap that may yet be filled. */
static uint32_t end_of_data(const TcpStream *stream)
{
    const StreamingBufferBlock *block = stream->sb.head;
    const uint64_t base = STREAM_BASE_OFFSET(stream);

    if ((stream->flags & STREAMTCP_STREAM_FLAG_NOREASSEMBLY) || !STREAM_HAS_SEEN_DATA(stream) ||
        (block && block->offset > base))
        return stream->last_ack;

    const uint64_t end = StreamingBufferGetConsecutiveDataRightEdge(&stream->sb);
    return SEQ_MAX(stream->last_ack, stream->base_seq + (uint32_t)(end - base));
}

static bool has_unacknowledged(const TcpStream *stream)
{
    return end_of_data(stream) != stream->last_ack;
}

/* It finds its flow by hash like any packet, as the flow is unlocked before the packet runs. */
static Packet *make_packet(Flow *flow, bool to_client, SCTime_t timestamp)
{
    AppLayerParserState *parser = flow->alparser;

    /* That call is meant for flows that end, and would close the parser of a silent side. */
    flow->alparser = NULL;
    Packet *packet = FlowPseudoPacketGet(to_client, flow, flow->protoctx);
    flow->alparser = parser;
    if (!packet)
        return NULL;
    FlowDeReference(&packet->flow);
    packet->flags =
        PKT_WANTS_FLOW | PKT_PSEUDO_DETECTLOG_FLUSH | PKT_IGNORE_CHECKSUM | PKT_STREAM_NO_EVENTS;
    packet->pkt_src = PKT_SRC_STREAM_TCP_DETECTLOG_FLUSH;
    packet->flow_hash = flow->flow_hash;
    packet->recursion_level = flow->recursion_level;
    packet->ts = timestamp;

    /* A TTL that the flow has seen already leaves its record unchanged. */
    const uint8_t ttl = to_client ? flow->max_ttl_toclient : flow->max_ttl_toserver;
    if (PacketIsIPv4(packet))
        packet->l3.hdrs.ip4h->ip_ttl = ttl;
    else
        packet->l3.hdrs.ip6h->s_ip6_hlim = ttl;
    return packet;
}

unsigned sw_flush_packets(Flow *flow, SCTime_t timestamp, Packet *packets[SW_FLUSH_MAX_PACKETS])
{
    const TcpSession *session = flow->protoctx;
    unsigned count = 0;

    if (flow->proto != IPPROTO_TCP || !is_open(session) || FlowIsBypassed(flow))
        return 0;

    /* One side's data is parsed on the other side's packet, and inspected on its own next one. */
    const bool server_pending = has_unacknowledged(&session->server);
    const unsigned turns = server_pending && has_unacknowledged(&session->client) ? 3 : 2;
    bool to_client = !server_pending;
    for (unsigned turn = 0; turn < turns; turn++, to_client = !to_client) {
        const bool side_seen = (to_client ? flow->tosrcpktcnt : flow->todstpktcnt) > 0;

        if (side_seen && (packets[count] = make_packet(flow, to_client, timestamp)))
            count++;
    }
    return count;
}

static bool mark_updated(Flow *flow, void *transaction, void *unused)
{
    AppLayerTxData *data = AppLayerParserGetTxData(flow->proto, flow->alproto, transaction);

    (void)unused;
    data->updated_ts = data->updated_tc = true;
    return false;
}

/* The inline setting inspects a body as far as it has come, and whole again later. */
static void inspect_bodies_eagerly(SwFlush *flush, Flow *flow)
{
    HtpState *http = flow->alproto == ALPROTO_HTTP1 ? flow->alstate : NULL;

    flush->http_config = http ? http->cfg : NULL;
    if (!flush->http_config)
        return;
    flush->eager_http_config = *http->cfg;
    flush->eager_http_config.http_body_inline = 1;
    http->cfg = &flush->eager_http_config;
}

void sw_flush_begin(SwFlush *flush, Flow *flow, Packet *packet)
{
    TcpSession *session = flow->protoctx;
    const bool to_server = PKT_IS_TOSERVER(packet);

    /* The flow has just counted it as a real packet. */
    *(to_server ? &flow->todstpktcnt : &flow->tosrcpktcnt) -= 1;
    *(to_server ? &flow->todstbytecnt : &flow->tosrcbytecnt) -= GET_PKT_LEN(packet);
    flush->active = is_open(session);
    if (!flush->active)
        return;

    TcpStream *sender = to_server ? &session->client : &session->server;
    TcpStream *receiver = to_server ? &session->server : &session->client;
    TCPHdr *header = packet->l4.hdrs.tcph;
    flush->session = *session;
    flush->raw_progress = STREAM_RAW_PROGRESS(sender);

    header->th_flags = TH_ACK;
    header->th_seq = htonl(sender->next_seq);
    header->th_ack = htonl(end_of_data(receiver));
    header->th_win = htons((uint16_t)SW_MIN(receiver->window >> receiver->wscale, UINT16_MAX));
    sender->last_ack = end_of_data(sender);
    sender->flags |= STREAMTCP_STREAM_FLAG_TRIGGER_RAW;
    sw_visit_transactions(flow, mark_updated, NULL);
    inspect_bodies_eagerly(flush, flow);
}

static void restore_stream(TcpStream *stream, const TcpStream *before)
{
    stream->next_seq = before->next_seq;
    stream->last_ack = before->last_ack;
    stream->next_win = before->next_win;
    stream->window = before->window;
}

/* A match that a threshold has suppressed would count twice too. */
static bool matched_raw_stream(const Packet *packet)
{
    for (uint16_t i = 0; i < packet->alerts.cnt; i++) {
        const PacketAlert *alert = &packet->alerts.alerts[i];

        if ((alert->flags & PACKET_ALERT_FLAG_STREAM_MATCH) && !alert->s->app_inspect)
            return true;
    }
    return packet->alerts.suppressed > 0;
}

void sw_flush_end(SwFlush *flush, Packet *packet)
{
    Flow *flow = packet->flow;
    TcpSession *session = flow->protoctx;
    HtpState *http = flow->alproto == ALPROTO_HTTP1 ? flow->alstate : NULL;

    /* Or the engine would drop every open frame, as at the end of the stream. */
    flow->flags &= ~(PKT_IS_TOSERVER(packet) ? FLOW_TS_APP_UPDATED : FLOW_TC_APP_UPDATED);
    if (!flush->active)
        return;
    flush->active = false;
    if (http && http->cfg == &flush->eager_http_config)
        http->cfg = flush->http_config;
    /* Protocol detection can find that client and server are the other way round. */
    if (session->client.isn != flush->session.client.isn)
        return;
    restore_stream(&session->client, &flush->session.client);
    restore_stream(&session->server, &flush->session.server);
    if (is_open(session))
        session->state = flush->session.state;

    /*
     * The flush ended a chunk early, and a pattern may straddle that point. So the chunk stays
     * pending and is inspected again, whole, unless that would repeat an alert.
     */
    TcpStream *sender = PKT_IS_TOSERVER(packet) ? &session->client : &session->server;
    const TcpStream *before =
        PKT_IS_TOSERVER(packet) ? &flush->session.client : &flush->session.server;
    if (!(before->flags & STREAMTCP_STREAM_FLAG_TRIGGER_RAW))
        sender->flags &= ~STREAMTCP_STREAM_FLAG_TRIGGER_RAW;
    if (!matched_raw_stream(packet) && flush->raw_progress >= STREAM_BASE_OFFSET(sender)) {
        sender->raw_progress_rel = (uint32_t)(flush->raw_progress - STREAM_BASE_OFFSET(sender));
        sender->flags |= before->flags & STREAMTCP_STREAM_FLAG_TRIGGER_RAW;
    }
}
