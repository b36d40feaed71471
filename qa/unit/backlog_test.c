/* SPDX-License-Identifier: GPL-2.0-only */
/* Queues of runs in memory and on a real disk, and the arena that threads share. */
#include "rig.h"

#include <pthread.h>

#define QUEUES 20

/* The model of a queue is two counters, as a packet's bytes follow from its number. */
typedef struct {
    SwQueue queue;
    uint32_t pushed;
    uint32_t popped;
} Model;

static SwFrame numbered_frame(uint32_t queue, uint32_t number)
{
    const uint64_t random = sw_rehash(number, queue);

    return packet(&(Connection){ .port = 80, .seq[CLIENT] = number }, CLIENT, ACK,
                  (uint32_t)(random % (number % 64 ? 3000 : 65000)));
}

static void push(SwBacklog *backlog, Model *models, uint32_t index, SwBand band, bool memory_only)
{
    Model *model = &models[index];
    const SwFrame frame = numbered_frame(index, model->pushed);

    model->pushed +=
        sw_backlog_push(backlog, (SwPlacement){ &model->queue, band, .memory_only = memory_only },
                        &(SwRecord){ .length = frame.length, .slot = index }, &frame, 0);
}

static void pop(SwBacklog *backlog, Model *models, SwBand band)
{
    const SwRun *front = sw_band_front(backlog, band);
    SwRun *run = front ? sw_queue_first(backlog, *front->queue) : NULL;

    if (!run || sw_run_fetch(backlog, run) != SW_RUN_READY)
        return;

    const SwRecord *record = sw_run_peek(backlog, run);
    const SwFrame expected = numbered_frame(record->slot, models[record->slot].popped++);
    assert_int_equal(record->length, expected.length);
    assert_true(memcmp(record + 1, expected.data, record->length) == 0);
    sw_run_pop(backlog, run, record);
}

static Rig *paging_rig(uint64_t disk_size)
{
    Rig *rig = rig_create(SW_MODE_PAGE, true);

    rig->offline = true;
    rig->config.disk.max_size = disk_size;
    rig_start(rig);
    return rig;
}

TEST(a_queue_keeps_its_order_in_any_band)
{
    Rig *rig = paging_rig(3 * SW_MB);
    SwBacklog *backlog = &rig->gate->backlog;
    Model models[QUEUES] = { 0 };
    uint64_t seed = 5;

    backlog->next_run = backlog->first_open = UINT32_MAX - 1000;
    for (unsigned step = 0; step < 24000 || backlog->occupied != 0; step++) {
        const SwBand band = (SwBand)draw(&seed, SW_BANDS);
        const uint32_t index = draw(&seed, QUEUES);
        const uint32_t pushes = step >= 24000 ? 0 : step / 4000 % 2 ? 2 : 9;
        uint64_t waiting = 0;

        if (step % 97 == 0)
            sw_queue_move(backlog, models[index].queue, band, 0);
        else if (draw(&seed, 10) < pushes)
            push(backlog, models, index, band, index == 0 && step % 8 == 0);
        else
            pop(backlog, models, band);
        for (const Model *model = models; model < models + QUEUES; model++)
            waiting += model->pushed - model->popped;
        assert_int_equal(sw_backlog_amount(backlog).packets, waiting);
        sw_writeback_pump(backlog, step * SW_MS);
        if (step % 50 == 0)
            rig_await_disk(rig);
        if (step % 2000 == 0)
            assert_in_range(scratch_survey(&rig->scratch, NULL, NULL).size, 0, 3 * SW_MB);
    }
    rig_await_disk(rig);
    assert_true(sw_disk_stats(rig->disk).written > 3 * SW_MB);
    assert_int_equal(rig_stop_disk(rig).files, 0);
    rig_destroy(rig);
}

TEST(a_queue_on_disk_can_be_promoted_or_dropped_whole)
{
    enum { PROMOTED = 7, DROPPED = 8, EACH = 200 };
    Rig *rig = paging_rig(64 * SW_MB);
    SwBacklog *backlog = &rig->gate->backlog;
    Model models[QUEUES] = { 0 };

    for (uint32_t i = 0; i < QUEUES * EACH; i++) {
        push(backlog, models, i % QUEUES, SW_BAND_TAILS, false);
        rig_await_disk(rig);
    }
    assert_int_equal(sw_backlog_amount(backlog).packets, QUEUES * EACH);
    assert_true(sw_disk_stats(rig->disk).used > 6 * SW_MB);

    while (models[DROPPED].queue != 0)
        sw_run_remove(backlog, sw_queue_last(backlog, models[DROPPED].queue));
    assert_int_equal(sw_backlog_amount(backlog).packets, (QUEUES - 1) * EACH);

    sw_queue_move(backlog, models[PROMOTED].queue, SW_BAND_URGENT, 0);
    for (; sw_band_front(backlog, SW_BAND_URGENT); rig_await_disk(rig))
        pop(backlog, models, SW_BAND_URGENT);
    for (uint32_t i = 0; i < QUEUES; i++)
        assert_int_equal(models[i].popped, i == PROMOTED ? EACH : 0);
    rig_destroy(rig);
}

static void *churn(void *arena)
{
    SwCells cells = { .arena = arena };
    uint64_t seed = (uintptr_t)&cells;
    uint8_t sent[20000];
    uint8_t back[sizeof(sent)];
    bool intact = true;

    for (int round = 0; round < 2000; round++) {
        const size_t size = 1 + draw(&seed, sizeof(sent));
        SwChain chain = { 0 };

        if (!sw_cells_reserve(&cells, size))
            continue;
        sw_chain_write(&cells, &chain, memset(sent, (int)draw(&seed, 256), size), size);
        sw_chain_read(&cells, &chain, back, size);
        sw_chain_consume(&cells, &chain, size);
        intact &= memcmp(sent, back, size) == 0 && cells.used == 0;
    }
    return intact ? arena : NULL;
}

TEST(threads_never_hold_the_same_cell)
{
    pthread_t threads[4];
    SwArena arena;
    void *result;

    assert_true(sw_arena_init(&arena, 64 * SW_KB, SW_COUNT(threads), false));
    for (size_t i = 0; i < SW_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &arena), 0);
    for (size_t i = 0; i < SW_COUNT(threads); i++) {
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_non_null(result);
    }
    sw_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_keeps_its_order_in_any_band),
        cmocka_unit_test(a_queue_on_disk_can_be_promoted_or_dropped_whole),
        cmocka_unit_test(threads_never_hold_the_same_cell),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
