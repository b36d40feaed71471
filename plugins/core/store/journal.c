/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/store/journal.h"

#include "core/base/clock.h"

#define NAP 50

bool sw_journal_init(SwJournal *journal, const SwJournalConfig *config)
{
    *journal = (SwJournal){ .config = *config };
    return sw_pool_init(&journal->buffers, config->block_size, config->buffers,
                        config->patience == SW_WAIT_NEVER);
}

void sw_journal_free(SwJournal *journal)
{
    sw_pool_free(&journal->buffers);
}

static void take_replies(SwJournal *journal)
{
    for (SwListNode *node = sw_mpsc_take_all(&journal->replies); node; node = node->next) {
        const SwDiskJob *job = (SwDiskJob *)node;

        journal->unwritten += job->error ? ((const SwBlockHeader *)job->data)->packets : 0;
        sw_pool_put(&journal->buffers, job->data);
    }
}

static void await_buffers(SwJournal *journal, uint32_t count)
{
    for (take_replies(journal); sw_pool_left(&journal->buffers) < count; take_replies(journal))
        sw_clock_sleep(NAP);
}

static void hand_over(SwJournal *journal)
{
    const SwJournalConfig *config = &journal->config;
    uint8_t *data = (uint8_t *)journal->open;
    SwDiskJob *job = &journal->jobs[(size_t)(data - journal->buffers.memory) / config->block_size];

    *job = (SwDiskJob){ .reply_to = &journal->replies, .action = SW_DISK_APPEND, .data = data };
    journal->open = NULL;
    journal->last = NULL;
    journal->due = 0;
    config->submit(config->thread, job);
    if (config->patience == SW_WAIT_FOR_WRITE)
        await_buffers(journal, config->buffers);
}

SW_RARE static bool open_block(SwJournal *journal)
{
    if (journal->open)
        hand_over(journal);
    await_buffers(journal, journal->config.patience != SW_WAIT_NEVER);
    journal->open = sw_pool_get(&journal->buffers);
    if (journal->open)
        sw_block_begin(journal->open, journal->config.interface);
    return journal->open != NULL;
}

SwRecord *sw_journal_add(SwJournal *journal, const SwRecord *record)
{
    if (sw_record_size(record) > SW_MAX_RECORD_SIZE ||
        (!(journal->open && sw_block_has_room(journal->open, journal->config.block_size, record)) &&
         !open_block(journal)))
        return NULL;
    return journal->last = sw_block_add(journal->open, record);
}

bool sw_journal_tick(SwJournal *journal, SwTime now, SwTime longest)
{
    if (journal->open && journal->due == 0)
        journal->due = now + longest;
    if (journal->open && (longest == 0 || now >= journal->due))
        hand_over(journal);
    take_replies(journal);
    return journal->buffers.used == 0;
}
