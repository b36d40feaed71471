/* SPDX-License-Identifier: GPL-2.0-only */
/* The weights of rules, and what the gate allows suspects. */
#include "rig.h"

#include <stdlib.h>

/* A SYN to it is a hit. */
#define SUSPECT_PORT 666

static const SwRule ordinary = { .key = 1, .priority = 3 };

static unsigned flags_until_muted(SwWeights *weights, const SwRule *rule)
{
    unsigned flags = 0;

    while (sw_weight_of(weights, rule) != SW_WEIGHT_MUTED)
        sw_weights_note_flag(weights, rule, ++flags);
    return flags;
}

TEST(a_rule_is_muted_by_its_priority_and_comes_back_by_time_or_alert)
{
    SwWeights *weights = calloc(1, sizeof(*weights));

    assert_non_null(weights);
    weights->promoted = 1;
    assert_int_equal(flags_until_muted(weights, &ordinary), 6);
    assert_int_equal(flags_until_muted(weights, &(SwRule){ .key = 2, .priority = 1 }), 12);
    assert_int_equal(flags_until_muted(weights, &(SwRule){ .key = 3, .priority = 3, .weak = true }),
                     3);
    assert_int_equal(sw_weights_count_muted(weights), 3);

    sw_weights_note_alert(weights, ordinary.key, (const uint64_t[]){ 1, 2 });
    assert_int_equal(sw_weight_of(weights, &ordinary), SW_WEIGHT_PROVEN);
    assert_int_equal(sw_weights_count_muted(weights), 2);
    weights->now += 20 * SW_SECOND;
    assert_int_equal(sw_weights_count_muted(weights), 0);

    /* One sender cannot mute a rule, at any pace. */
    for (SwTime pause = SW_SECOND; pause < 100 * SW_SECOND; pause *= 2) {
        const SwRule rule = { .key = (uint32_t)(10 + pause / SW_SECOND),
                              .priority = 3,
                              .weak = true };

        for (int i = 0; i < 100; i++, weights->now += pause) {
            if (!sw_sender_is_muted(weights, &rule, 7))
                sw_weights_note_flag(weights, &rule, 7);
            assert_int_not_equal(sw_weight_of(weights, &rule), SW_WEIGHT_MUTED);
        }
    }
    free(weights);
}

static void ignore(bool trouble, const char *message)
{
    (void)trouble;
    (void)message;
}

static Rig *triage_rig(void)
{
    Rig *rig = rig_create(SW_MODE_AUTO, false);
    SwRules rules = { 0 };
    SwRule rule = {
        .key = ordinary.key, .max_payload = UINT16_MAX, .protocols = SW_OVER_TCP, .priority = 3
    };

    rig->config.spool_memory = 8 * SW_MB;
    rig->speed = 4000; /* about three packets a millisecond */
    rig->offloads = true;
    rig->shared.triage = calloc(1, sizeof(SwTriageShared));
    assert_non_null(rig->shared.triage);
    sw_compiler_init(&rig->shared.triage->compiler, ignore);
    sw_rules_add_range(&rules, &rule.ports[1],
                       (SwRange){ { 0, SUSPECT_PORT }, { 0, SUSPECT_PORT } });
    sw_rules_add(&rules, &rule);
    sw_compiler_submit(&rig->shared.triage->compiler, &rules, true);
    rig_start(rig);
    return rig;
}

static void finish(Rig *rig)
{
    SwTriageShared *triage = rig->shared.triage;

    rig_drain(rig);
    rig_destroy(rig);
    sw_compiler_free(&triage->compiler);
    free(triage);
}

/* Two new flows each millisecond, one of them to `port`. Returns the others' part of the engine. */
static double endure(Rig *rig, uint16_t *id, unsigned milliseconds, uint16_t port, bool alerts)
{
    SwWeights *weights = &rig->shared.triage->weights;
    uint64_t served[2][2] = { { 0 } };

    for (int end = 0; end < 2; end++) {
        for (size_t each = 1; each < *id; each++)
            served[end][(rig->seen[each].advice & SW_ADVICE_PROMOTED) != 0] +=
                rig->seen[each].packets;
        for (unsigned i = 0; !end && i < 2 * milliseconds; i++, ++*id) {
            Connection connection = rig_connect(rig, *id, *id % 2 ? port : 80);

            rig_send_data(rig, &connection, 1);
            rig_run(rig, i % 2);
            /* A sender can keep a rule's weight up with a few alerts. */
            sw_weights_note_alert(weights, ordinary.key, (const uint64_t[]){ 0, 0 });
            weights->confirmed = alerts ? weights->promoted : 0;
        }
    }
    return (double)(served[1][0] - served[0][0]) /
           (double)(served[1][0] - served[0][0] + served[1][1] - served[0][1]);
}

TEST(the_share_of_suspects_follows_how_often_they_alert)
{
    for (int alerts = 0; alerts < 2; alerts++) {
        Rig *rig = triage_rig();
        uint16_t id = 1;

        endure(rig, &id, 2000, SUSPECT_PORT, alerts);

        const double others = endure(rig, &id, 1000, SUSPECT_PORT, alerts);
        assert_in_range(100 * others, alerts ? 5 : 65, alerts ? 15 : 80);
        assert_true(rig->shared.triage->weights.promoted > 100);
        finish(rig);
    }
}

TEST(a_flow_that_has_been_a_suspect_is_never_offloaded)
{
    Rig *rig = triage_rig();
    uint16_t id = 1;

    endure(rig, &id, 5000, 80, true);
    assert_true(rig_counts(rig).flows_refused > 0);
    for (int suspect = 0; suspect < 2; suspect++) {
        Connection connection = rig_connect(rig, id++, suspect ? SUSPECT_PORT : 80);
        const unsigned asked = rig->offloads_asked;

        assert_false(rig_passes(rig, &connection, 6000));
        assert_int_equal(rig->offloads_asked == asked, suspect);
    }
    finish(rig);
}

TEST(a_forgiven_debt_does_not_return_as_the_clock_wraps)
{
    SwWeights *weights = calloc(1, sizeof(*weights));

    assert_non_null(weights);
    flags_until_muted(weights, &ordinary);
    for (SwTime now = 0; now <= (UINT16_MAX + 1) * SW_SECOND; now += 20 * SW_MS)
        sw_weights_tick(weights, now);
    assert_int_equal(sw_weight_of(weights, &ordinary), SW_WEIGHT_UNTRIED);
    free(weights);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forgiven_debt_does_not_return_as_the_clock_wraps),
        cmocka_unit_test(a_rule_is_muted_by_its_priority_and_comes_back_by_time_or_alert),
        cmocka_unit_test(the_share_of_suspects_follows_how_often_they_alert),
        cmocka_unit_test(a_flow_that_has_been_a_suspect_is_never_offloaded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
