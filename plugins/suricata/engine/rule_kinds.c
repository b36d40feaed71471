/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/rule_kinds.h"

bool sw_rule_reads_flow(const Signature *rule)
{
    return rule->app_inspect || rule->frame_inspect || rule->type == SIG_TYPE_PDONLY ||
           (rule->mask & SIG_MASK_REQUIRE_ENGINE_EVENT) ||
           (rule->sm_arrays[DETECT_SM_LIST_PMATCH] && (rule->flags & SIG_FLAG_REQUIRE_STREAM));
}

static int body_stage(bool to_client)
{
    return to_client ? (int)HTP_RESPONSE_PROGRESS_BODY : (int)HTP_REQUEST_PROGRESS_BODY;
}

static bool inspects_body(const DetectEngineAppInspectionEngine *engine, bool to_client)
{
    return engine->alproto == ALPROTO_HTTP1 && engine->dir == to_client &&
           engine->progress == body_stage(to_client);
}

bool sw_rule_reads_http_body(const Signature *rule, bool to_client)
{
    const DetectEngineAppInspectionEngine *engine = rule->app_inspect;

    while (engine && !inspects_body(engine, to_client))
        engine = engine->next;
    return engine != NULL;
}

/* A keyword that is not listed may weigh the whole buffer, as `bsize` and `entropy` do. */
static bool holds_for_any_sequel(const SigMatchData *match)
{
    const DetectContentData *content = (const DetectContentData *)match->ctx;

    switch (match->type) {
    case DETECT_CONTENT:
        return !(content->flags & DETECT_CONTENT_ENDS_WITH) &&
               (!(content->flags & DETECT_CONTENT_NEGATED) ||
                (content->flags & (DETECT_CONTENT_DEPTH | DETECT_CONTENT_WITHIN)));
    case DETECT_PCRE:
        return !(((const DetectPcreData *)match->ctx)->flags & DETECT_PCRE_NEGATE);
    case DETECT_ISDATAAT:
        return !(((const DetectIsdataatData *)match->ctx)->flags & ISDATAAT_NEGATED);
    case DETECT_BYTETEST:
    case DETECT_BYTEJUMP:
    case DETECT_BYTE_EXTRACT:
    case DETECT_BYTEMATH:
    case DETECT_BASE64_DECODE:
    /* These know when a file is unfinished. */
    case DETECT_FILESIZE:
    case DETECT_FILEMD5:
    case DETECT_FILESHA1:
    case DETECT_FILESHA256:
    case DETECT_FILESTORE:
        return true;
    default:
        return false;
    }
}

bool sw_rule_needs_whole_body(const Signature *rule, bool to_client)
{
    for (const DetectEngineAppInspectionEngine *engine = rule->app_inspect; engine;
         engine = engine->next) {
        if (!inspects_body(engine, to_client) || engine->stream)
            continue;
        for (const SigMatchData *match = engine->smd; match;
             match = match->is_last ? NULL : match + 1) {
            if (!holds_for_any_sequel(match))
                return true;
        }
    }
    return false;
}

bool sw_rule_reads_parser_events(const Signature *rule)
{
    const int events = DetectBufferTypeGetByName("app-layer-events");
    const DetectEngineAppInspectionEngine *engine = rule->app_inspect;

    while (engine && engine->sm_list != events)
        engine = engine->next;
    return engine != NULL;
}

bool sw_body_is_unfinished(const Flow *flow, void *transaction, bool to_client)
{
    return flow->alproto == ALPROTO_HTTP1 && transaction &&
           AppLayerParserGetStateProgress(flow->proto, flow->alproto, transaction,
                                          to_client ? STREAM_TOCLIENT : STREAM_TOSERVER) <=
               body_stage(to_client);
}
