/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/marks.h"

#include "core/flow/table.h"
#include "suricata/engine/transactions.h"

static bool files_are_stored;

void sw_marks_init(void)
{
    files_are_stored = RequiresFeature(FEATURE_OUTPUT_FILESTORE);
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
    if ((flow->flags & FLOW_HAS_ALERTS) ||
        (files_are_stored && sw_visit_transactions(flow, stores_a_file, NULL)))
        return SW_MARK_PRECIOUS;
    return flow->flags & (FLOW_NOPAYLOAD_INSPECTION | FLOW_ACTION_PASS) ? SW_MARK_WORTHLESS : 0;
}
