/* SPDX-License-Identifier: GPL-2.0-only */
/* The searchers for literals and ranges against brute force, and the hand-over of new rules. */
#include "core/base/hash.h"
#include "core/triage/compiler.h"
#include "unit.h"

#include <ctype.h>
#include <sched.h>

#define PATTERNS 300
#define TEXT     400

static uint64_t seed = 1;

static void scribble(uint8_t *bytes, size_t length)
{
    static const uint8_t alphabet[] = "abcdABCD01\x10\x11@`\0\xff";

    for (size_t i = 0; i < length; i++)
        bytes[i] = alphabet[draw(&seed, sizeof(alphabet) - 1)];
}

/* The same for the same matches, in any order. */
static bool add_up(void *sum, uint32_t id, size_t end)
{
    *(uint64_t *)sum += sw_rehash(id, end);
    return false;
}

static uint64_t brute_force(const SwPattern *patterns, const uint8_t *text, size_t length)
{
    uint64_t sum = 0;

    for (const SwPattern *each = patterns; each < patterns + PATTERNS; each++) {
        for (size_t at = 0; at + each->length <= length; at++) {
            size_t same = 0;

            while (same < each->length && (text[at + same] == each->bytes[same] ||
                                           (each->nocase && isalpha(text[at + same]) &&
                                            (text[at + same] ^ 0x20) == each->bytes[same])))
                same++;
            if (same == each->length)
                add_up(&sum, each->id, at + same);
        }
    }
    return sum;
}

static void check_searchers(unsigned width, unsigned stride)
{
    static uint8_t bytes[PATTERNS][24];
    SwPattern patterns[PATTERNS];
    SwScratch *scratch = NULL;

    for (uint32_t id = 0; id < PATTERNS; id++) {
        scribble(bytes[id], sizeof(bytes[id]));
        patterns[id] = (SwPattern){ bytes[id], id, (uint8_t)(width + stride - 1 + draw(&seed, 16)),
                                    draw(&seed, 2) };
    }

    SwGrams *grams = sw_grams_create(patterns, PATTERNS, width, stride);
    SwLiterals *literals = sw_literals_create(patterns, PATTERNS);
    assert_true(sw_scratch_fit(&scratch, literals));
    for (int round = 0; round < 300; round++) {
        const SwPattern *planted = &patterns[draw(&seed, PATTERNS)];
        const size_t length = planted->length + draw(&seed, round % 2 ? TEXT : 4);
        uint8_t text[TEXT + sizeof(bytes[0])];
        uint64_t sums[2] = { 0 };

        scribble(text, sizeof(text));
        uint8_t *at = text + draw(&seed, (unsigned)length - planted->length + 1);
        for (size_t i = 0; i < planted->length; i++)
            at[i] =
                planted->nocase && draw(&seed, 2) ? sw_lower(planted->bytes[i]) : planted->bytes[i];
        sw_grams_search(grams, text, length, add_up, &sums[0]);
        sw_literals_search(literals, scratch, text, length, add_up, &sums[1]);
        assert_int_not_equal(sums[0], 0);
        assert_int_equal(sums[0], brute_force(patterns, text, length));
        assert_int_equal(sums[1], sums[0]);
    }
    sw_scratch_destroy(scratch);
    sw_literals_destroy(literals);
    sw_grams_destroy(grams);
}

TEST(every_literal_is_found_wherever_it_lies)
{
    check_searchers(SW_SHORTEST_LITERAL, 1);
    check_searchers(5, 4);
}

TEST(every_range_that_holds_a_point_is_found)
{
    SwRange list[200];
    SwRanges ranges = { 0 };

    for (uint32_t id = 0; id < SW_COUNT(list); id++) {
        const SwPoint first = { draw(&seed, 3), draw(&seed, 1000) };

        list[id] = (SwRange){ first, { first.high + (id % 50 == 0), first.low + draw(&seed, 30) } };
        sw_ranges_add(&ranges, list[id], id);
    }
    assert_true(sw_ranges_seal(&ranges));
    for (int round = 0; round < 2000; round++) {
        const SwPoint point = { draw(&seed, 4), draw(&seed, 1100) };
        uint64_t sums[2] = { 0 };

        for (uint32_t id = 0; id < SW_COUNT(list); id++) {
            if (!sw_point_precedes(point, list[id].first) &&
                !sw_point_precedes(list[id].last, point))
                add_up(&sums[0], id, 0);
        }
        sw_ranges_search(&ranges, point, add_up, &sums[1]);
        assert_int_equal(sums[0], sums[1]);
    }
    sw_ranges_free(&ranges);
}

static void submit(SwCompiler *compiler, uint32_t count)
{
    SwRules rules = { 0 };

    for (uint32_t i = 0; i < count; i++) {
        SwRule rule = { 0 };

        sw_rules_add_literal(&rules, &rule, (SwLiteral){ 0 }, (const uint8_t *)"a long literal",
                             14);
        sw_rules_add(&rules, &rule);
    }
    while (!sw_compiler_submit(compiler, &rules, false))
        continue;
}

static bool count_match(void *count, uint32_t id, size_t end)
{
    (void)id;
    (void)end;
    ++*(uint32_t *)count;
    return false;
}

static void ignore(bool trouble, const char *message)
{
    (void)trouble;
    (void)message;
}

TEST(a_gate_searches_on_while_its_rules_are_replaced)
{
    static const uint8_t text[] = "it has a long literal";
    SwCompiler compiler;
    SwSubscriber gate = { 0 };
    SwError error;

    sw_compiler_init(&compiler, ignore);
    assert_true(sw_compiler_start(&compiler, NULL, &error));
    sw_compiler_subscribe(&compiler, &gate);
    for (uint32_t count = 1; count <= 10; count++) {
        submit(&compiler, count);
        for (uint32_t matches = 0; matches != count; sched_yield()) {
            sw_subscriber_refresh(&gate);
            matches = 0;
            if (gate.current)
                sw_grams_search(gate.current->matcher->bulk, text, sizeof(text), count_match,
                                &matches);
            assert_in_range(matches, count - 1, count);
        }
    }
    sw_compiler_stop(&compiler);
    sw_compiler_unsubscribe(&compiler, &gate);
    sw_compiler_free(&compiler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_literal_is_found_wherever_it_lies),
        cmocka_unit_test(every_range_that_holds_a_point_is_found),
        cmocka_unit_test(a_gate_searches_on_while_its_rules_are_replaced),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
