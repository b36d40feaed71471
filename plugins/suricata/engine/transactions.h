/* SPDX-License-Identifier: GPL-2.0-only */
/* Walks the application-layer transactions that a locked flow still has. */
#ifndef SW_ENGINE_TRANSACTIONS_H
#define SW_ENGINE_TRANSACTIONS_H

#include "suricata/engine/api.h"

/* Returns true to stop the walk. */
typedef bool SwTransactionVisitor(Flow *flow, void *transaction, void *context);

/* Returns whether the visitor stopped it. */
static inline bool sw_visit_transactions(Flow *flow, SwTransactionVisitor *visit, void *context)
{
    AppLayerGetTxIterState position = { 0 };

    if (!flow->alstate || !flow->alparser)
        return false;

    const AppLayerGetTxIteratorFunc next = AppLayerGetTxIterator(flow->proto, flow->alproto);
    const uint64_t count = AppLayerParserGetTxCnt(flow, flow->alstate);
    uint64_t id = SW_MIN(AppLayerParserGetTransactionActive(flow, flow->alparser, STREAM_TOSERVER),
                         AppLayerParserGetTransactionActive(flow, flow->alparser, STREAM_TOCLIENT));
    for (;;) {
        AppLayerGetTxIterTuple found =
            next(flow->proto, flow->alproto, flow->alstate, id, count, &position);

        if (!found.tx_ptr)
            return false;
        if (visit(flow, found.tx_ptr, context))
            return true;
        if (!found.has_next)
            return false;
        id = found.tx_id + 1;
    }
}

#endif
