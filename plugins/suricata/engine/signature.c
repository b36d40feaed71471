/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/signature.h"

#include "suricata/engine/contents.h"

/* The next keyword of a list, from `keyword` on, that does that to a flowbit. */
static const SigMatchData *find_flowbit(const SigMatchData *keyword, unsigned command)
{
    while (keyword && (keyword->type != DETECT_FLOWBITS ||
                       ((const DetectFlowbitsData *)keyword->ctx)->cmd != command))
        keyword = keyword->is_last ? NULL : keyword + 1;
    return keyword;
}

static void add_ports(SwRules *rules, SwSpan *set, const DetectPort *port)
{
    for (; port; port = port->next)
        sw_rules_add_range(rules, set, (SwRange){ { 0, port->port }, { 0, port->port2 } });
    sw_rules_end_set(rules, set);
}

static SwPoint point_of_v4(uint32_t address)
{
    return sw_point_of_address((const uint8_t *)&(uint32_t){ htonl(address) }, 4);
}

static SwPoint point_of_v6(const uint32_t words[4])
{
    return (SwPoint){ (uint64_t)words[0] << 32 | words[1], (uint64_t)words[2] << 32 | words[3] };
}

static void add_addresses(SwRules *rules, SwSpan *set, const DetectMatchAddressIPv4 *v4,
                          unsigned v4_count, const DetectMatchAddressIPv6 *v6, unsigned v6_count)
{
    for (unsigned i = 0; i < v4_count; i++)
        sw_rules_add_range(rules, set, (SwRange){ point_of_v4(v4[i].ip), point_of_v4(v4[i].ip2) });
    for (unsigned i = 0; i < v6_count; i++)
        sw_rules_add_range(rules, set, (SwRange){ point_of_v6(v6[i].ip), point_of_v6(v6[i].ip2) });
    sw_rules_end_set(rules, set);
}

static void add_header(SwRules *rules, SwRule *rule, const Signature *s)
{
    const DetectProto *protocols = sw_rule_protocols(s);
    const bool tcp = DetectProtoContainsProto(protocols, IPPROTO_TCP);
    const bool udp = DetectProtoContainsProto(protocols, IPPROTO_UDP);
    const bool other = (protocols->flags & DETECT_PROTO_ANY) || (!tcp && !udp);

    rule->protocols = (uint8_t)(tcp * SW_OVER_TCP | udp * SW_OVER_UDP | other * SW_OVER_OTHER);
    rule->by_address = s->type == SIG_TYPE_IPONLY || s->type == SIG_TYPE_LIKE_IPONLY ||
                       (s->type == SIG_TYPE_PKT && !s->sm_arrays[DETECT_SM_LIST_PMATCH]);
    rule->by_fields = s->app_inspect || s->frame_inspect;
    rule->min_payload = (s->mask & SIG_MASK_REQUIRE_PAYLOAD) || (s->flags & SIG_FLAG_APPLAYER);
    rule->max_payload = UINT16_MAX;
    /* Its bounds are exclusive for some comparisons, which is near enough. */
    if ((s->flags & SIG_FLAG_DSIZE) && s->dsize_mode != DETECT_UINT_NE) {
        rule->min_payload = SW_MAX(rule->min_payload, s->dsize_low);
        rule->max_payload = s->dsize_high;
    }
    /* Such a rule names the client first, whichever side sends. */
    if (s->flags & SIG_FLAG_TXBOTHDIR)
        return;
    if (!(s->flags & SIG_FLAG_SP_ANY))
        add_ports(rules, &rule->ports[0], s->sp);
    if (!(s->flags & SIG_FLAG_DP_ANY))
        add_ports(rules, &rule->ports[1], s->dp);
    if (!(s->flags & SIG_FLAG_SRC_ANY))
        add_addresses(rules, &rule->addresses[0], s->addr_src_match4, s->addr_src_match4_cnt,
                      s->addr_src_match6, s->addr_src_match6_cnt);
    if (!(s->flags & SIG_FLAG_DST_ANY))
        add_addresses(rules, &rule->addresses[1], s->addr_dst_match4, s->addr_dst_match4_cnt,
                      s->addr_dst_match6, s->addr_dst_match6_cnt);
}

/* A buffer has an engine for each protocol and direction. 0 if this one is not its first. */
static unsigned directions_of_buffer(const Signature *s, const DetectEngineAppInspectionEngine *own)
{
    unsigned directions = 0;

    for (const DetectEngineAppInspectionEngine *each = s->app_inspect; each; each = each->next) {
        if (each->smd != own->smd)
            continue;
        if (directions == 0 && each != own)
            return 0;
        directions |= each->dir ? SW_TO_CLIENT : SW_TO_SERVER;
    }
    return directions;
}

static void add_literals(SwRules *rules, SwRule *rule, const DetectEngineCtx *engine,
                         const Signature *s)
{
    const unsigned directions = (s->flags & SIG_FLAG_TOSERVER ? SW_TO_SERVER : 0) |
                                (s->flags & SIG_FLAG_TOCLIENT ? SW_TO_CLIENT : 0);

    sw_add_contents(rules, rule, NULL, s->sm_arrays[DETECT_SM_LIST_PMATCH], directions);
    for (const DetectEngineAppInspectionEngine *app = s->app_inspect; app; app = app->next) {
        const unsigned own = app->smd ? directions_of_buffer(s, app) : 0;

        if (own != 0)
            sw_add_contents(rules, rule,
                            app->stream ? NULL
                                        : DetectEngineBufferTypeGetById(engine, app->sm_list),
                            app->smd, own);
    }
    /* Where in a packet a frame begins is not known, so these are any buffer. */
    if (s->frame_inspect)
        sw_add_contents(rules, rule, &(DetectBufferType){ .name = "" }, s->frame_inspect->smd,
                        directions);
}

static bool reads_other_flows(const Signature *signature)
{
    for (const SigMatchData *keyword = signature->sm_arrays[DETECT_SM_LIST_MATCH]; keyword;
         keyword = keyword->is_last ? NULL : keyword + 1) {
        if (keyword->type == DETECT_XBITS || keyword->type == DETECT_HOSTBITS)
            return true;
    }
    return false;
}

void sw_signature_add(SwRules *rules, const DetectEngineCtx *engine, const Signature *signature)
{
    const SigMatchData *sets =
        find_flowbit(signature->sm_arrays[DETECT_SM_LIST_POSTMATCH], DETECT_FLOWBITS_CMD_SET);
    const bool alerts = signature->action & ACTION_ALERT;

    if (!alerts && !sets)
        return;

    SwRule rule = {
        .key = alerts ? sw_key_of_rule(signature->gid, signature->id)
                      : sw_key_of_flowbit(((const DetectFlowbitsData *)sets->ctx)->idx),
        .priority = (uint8_t)SW_CLAMP(signature->prio, 1, UINT8_MAX),
        .sets_state = sets != NULL,
        .needs_state = find_flowbit(signature->sm_arrays[DETECT_SM_LIST_MATCH],
                                    DETECT_FLOWBITS_CMD_ISSET) != NULL,
    };
    /* Its flow must not overtake the one that sets the bit, so it gets nothing to look for. */
    if (!reads_other_flows(signature)) {
        add_header(rules, &rule, signature);
        add_literals(rules, &rule, engine, signature);
    }
    sw_rules_add(rules, &rule);
}

void sw_signature_repay(SwWeights *weights, const Signature *signature, const uint64_t ends[2])
{
    const SigMatchData *test = signature->sm_arrays[DETECT_SM_LIST_MATCH];

    sw_weights_note_alert(weights, sw_key_of_rule(signature->gid, signature->id), ends);
    for (; (test = find_flowbit(test, DETECT_FLOWBITS_CMD_ISSET));
         test = test->is_last ? NULL : test + 1) {
        const DetectFlowbitsData *bits = (const DetectFlowbitsData *)test->ctx;

        if (bits->or_list_size == 0)
            sw_weights_note_alert(weights, sw_key_of_flowbit(bits->idx), ends);
        for (unsigned i = 0; i < bits->or_list_size; i++)
            sw_weights_note_alert(weights, sw_key_of_flowbit(bits->or_list[i]), ends);
    }
}
