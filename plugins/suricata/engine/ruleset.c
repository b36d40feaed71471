/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/ruleset.h"

#include "suricata/engine/plugin.h"

/* 0 if there are no rules. */
static uint32_t version_for(void *worker, const Flow *flow)
{
    const DetectEngineThreadCtx *detect = FlowWorkerGetDetectCtxPtr(worker);
    uint32_t tenant = flow->tenant_id;

    if (detect && tenant > 0 && tenant < detect->mt_det_ctxs_cnt)
        detect = HashTableLookup(detect->mt_det_ctxs_hash, &tenant, 0);
    return detect && detect->de_ctx ? detect->de_ctx->version : 0;
}

bool sw_ruleset_is_current(void *worker, const Flow *flow)
{
    return flow->de_ctx_version != 0 && flow->de_ctx_version == version_for(worker, flow);
}

void sw_ruleset_carry_over(void *worker, Flow *flow)
{
    const uint32_t version = version_for(worker, flow);

    if (flow->de_ctx_version == 0 || version == 0 || flow->de_ctx_version == version)
        return;
    flow->de_ctx_version = version;
    flow->flags &= ~(FLOW_SGH_TOSERVER | FLOW_SGH_TOCLIENT);
    flow->sgh_toserver = flow->sgh_toclient = NULL;
    DetectEngineStateResetTxs(flow);
    sw_plugin.flows_reloaded++;
}
