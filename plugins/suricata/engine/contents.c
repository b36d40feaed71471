/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/contents.h"

#include "core/triage/wire_form.h"

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static void follow_transforms(SwRuleBuffer *buffer, const DetectEngineTransforms *transforms)
{
    static const char *const of_case[] = { "to_lowercase", "to_uppercase", "header_lowercase",
                                           NULL };
    /* After these, a literal is still likely to be on the wire as it is. */
    static const char *const mild[] = { "dotprefix",
                                        "compress_whitespace",
                                        "strip_whitespace",
                                        "url_decode",
                                        "strip_pseudo_headers",
                                        "domain",
                                        "tld",
                                        "pcrexform",
                                        NULL };

    for (int i = 0; i < transforms->cnt; i++) {
        const char *name = sigmatch_table[transforms->transforms[i].transform].name;

        buffer->dot_prefix |= strcmp(name, "dotprefix") == 0;
        if (is_among(name, of_case))
            buffer->nocase = true;
        else if (is_among(name, mild))
            buffer->reshaped |= strcmp(name, "dotprefix") != 0;
        else
            buffer->hidden = true;
    }
}

static SwRuleContent content_of(const DetectContentData *content)
{
    const bool has_depth =
        (content->flags & DETECT_CONTENT_DEPTH) &&
        !(content->flags & (DETECT_CONTENT_DEPTH_VAR | DETECT_CONTENT_OFFSET_VAR));

    return (SwRuleContent){
        .bytes = content->content,
        .length = content->content_len,
        .depth = has_depth ? content->depth : 0,
        .nocase = content->flags & DETECT_CONTENT_NOCASE,
        .negated = content->flags & DETECT_CONTENT_NEGATED,
        .fast = content->flags & DETECT_CONTENT_MPM,
        .ends_buffer = content->flags & DETECT_CONTENT_ENDS_WITH,
        .anywhere = DETECT_CONTENT_IS_SINGLE(content),
    };
}

void sw_add_contents(SwRules *rules, SwRule *rule, const DetectBufferType *type,
                     const SigMatchData *keywords, unsigned directions)
{
    SwRuleBuffer buffer = { type ? type->name : NULL, .directions = directions };

    if (type)
        follow_transforms(&buffer, &type->transforms);
    for (; keywords; keywords = keywords->is_last ? NULL : keywords + 1) {
        if (keywords->type == DETECT_CONTENT) {
            const SwRuleContent content = content_of((const DetectContentData *)keywords->ctx);

            sw_add_wire_forms(rules, rule, &buffer, &content);
        }
    }
}
