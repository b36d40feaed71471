/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/marks.h"

#include "core/flow/table.h"
#include "suricata/engine/transactions.h"

#define KEEP_BIT "spillway.keep"

static bool files_are_stored;
static _Atomic uint32_t keep_bit;

void sw_marks_init(void)
{
    files_are_stored = RequiresFeature(FEATURE_OUTPUT_FILESTORE);
}

void sw_marks_follow_rules(void)
{
    keep_bit = VarNameStoreLookupByName(KEEP_BIT, VAR_TYPE_FLOW_BIT);
}

uint32_t sw_marks_keep_bit(void)
{
    return atomic_load_explicit(&keep_bit, memory_order_relaxed);
}

static bool is_storing(Flow *flow, void *transaction, uint8_t direction)
{
    const FileContainer *files = AppLayerParserGetTxFiles(flow, transaction, direction).fc;
    const File *file = files ? files->tail : NULL;

    return file && file->state == FILE_STATE_OPENED && (file->flags & FILE_STORE);
}

static bool stores_a_file(Flow *flow, void *transaction, void *unused)
{
    (void)unused;
    return is_storing(flow, transaction, STREAM_TOSERVER) ||
           is_storing(flow, transaction, STREAM_TOCLIENT);
}

unsigned sw_marks_of(Flow *flow)
{
    if (sw_marks_keep_bit() != 0 && FlowBitIsset(flow, sw_marks_keep_bit()))
        return SW_MARK_KEPT | SW_MARK_PRECIOUS;
    if ((flow->flags & FLOW_HAS_ALERTS) ||
        (files_are_stored && sw_visit_transactions(flow, stores_a_file, NULL)))
        return SW_MARK_PRECIOUS;
    return flow->flags & (FLOW_NOPAYLOAD_INSPECTION | FLOW_ACTION_PASS) ? SW_MARK_WORTHLESS : 0;
}
