/* SPDX-License-Identifier: GPL-2.0-only */
/* The pieces of a datagram share a label and a fate. */
#include "rig.h"

#define PIECE 400

typedef struct {
    uint8_t data[34 + PIECE];
    SwFrame frame;
} Piece;

/* The connection's next segment, in three pieces. */
static void cut_up(Connection *connection, uint16_t id, Piece pieces[3])
{
    const SwFrame whole = packet(connection, SERVER, ACK, 3 * PIECE - 20);

    for (size_t i = 0; i < 3; i++) {
        uint8_t *data = pieces[i].data;
        const uint8_t fields[] = {
            (20 + PIECE) >> 8, (20 + PIECE) & 0xff, (uint8_t)(id >> 8),
            (uint8_t)id,       i < 2 ? 0x20 : 0,    (uint8_t)(i * PIECE / 8)
        };
        memcpy(data, whole.data, 34);
        memcpy(data + 34, whole.data + 34 + i * PIECE, PIECE);
        memcpy(data + 16, fields, sizeof(fields));
        pieces[i].frame = (SwFrame){ data, sizeof(pieces[i].data), .origin = whole.origin };
    }
}

static SwLabeller labeller(void)
{
    SwLabeller made;

    assert_true(sw_labeller_init(&made, &sw_parse_defaults, &(SwHashKey){ 0 }));
    return made;
}

static SwLabel label_of(SwLabeller *with, const SwFrame *frame)
{
    SwLabel label;

    sw_label(with, frame, &label);
    return label;
}

TEST(in_any_order_the_pieces_get_one_label)
{
    static const char *const commands[] = { "012", "021", "210", "201", "001122", "120", "102" };
    SwLabeller with = labeller();
    Connection connection = { .id = 1, .port = 80 };
    const SwFrame whole = packet(&connection, CLIENT, ACK, 0);
    const uint64_t flow = label_of(&with, &whole).hash;
    Piece pieces[3];

    /* They all use one identifier, so each datagram must also be told from the one before. */
    for (size_t i = 0; i < SW_COUNT(commands); i++) {
        cut_up(&connection, 7, pieces);
        const SwLabel leader = label_of(&with, &pieces[commands[i][0] - '0'].frame);
        assert_false(leader.follows);
        assert_int_equal(leader.hash == flow, commands[i][0] == '0');
        for (const char *next = commands[i] + 1; *next; next++) {
            const SwLabel label = label_of(&with, &pieces[*next - '0'].frame);
            assert_true(label.follows);
            assert_int_equal(label.hash, leader.hash);
        }
    }
    sw_labeller_free(&with);
}

TEST(a_start_with_other_ports_does_not_inherit_a_fate)
{
    SwLabeller with = labeller();
    Piece decoy[3];
    Piece real[3];

    cut_up(&(Connection){ .id = 1, .port = 80 }, 7, decoy);
    cut_up(&(Connection){ .id = 1, .port = 81 }, 7, real);
    label_of(&with, &decoy[0].frame);
    const SwLabel leader = label_of(&with, &real[0].frame);
    assert_false(leader.follows);
    assert_int_equal(label_of(&with, &real[1].frame).hash, leader.hash);
    sw_labeller_free(&with);
}

TEST(a_datagram_pushed_out_by_a_flood_is_inspected)
{
    SwLabeller with = labeller();
    Piece victim[3];
    Piece flood[3];

    cut_up(&(Connection){ .id = 1, .port = 80 }, 7, victim);
    victim[0].frame.origin.timestamp = 1;
    label_of(&with, &victim[0].frame);
    for (uint16_t id = 0; id < 50000; id++) {
        cut_up(&(Connection){ .id = 2, .port = 80 }, id, flood);
        flood[0].frame.origin.timestamp = 2 + id;
        label_of(&with, &flood[0].frame);
    }
    const SwLabel orphan = label_of(&with, &victim[1].frame);
    assert_false(orphan.follows || orphan.parsed);
    sw_labeller_free(&with);
}

TEST(a_cut_falls_between_datagrams)
{
    for (uint64_t cutoff = 100; cutoff < 5000; cutoff += 250) {
        Rig *rig = rig_create(SW_MODE_CUTOFF, false);
        Piece pieces[3];

        rig->config.classes.list[0].cutoff.bytes = cutoff;
        rig_start(rig);
        Connection connection = rig_connect(rig, 1, 80);
        for (uint16_t id = 0; id < 10; id++) {
            cut_up(&connection, id, pieces);
            for (size_t i = 0; i < 3; i++)
                rig_admit(rig, pieces[i].frame);
        }
        const uint64_t size = 3 * PIECE - 20;
        assert_int_equal(rig->delivered, 3 + 3 * ((cutoff + size - 1) / size));
        rig_run(rig, 300);
        assert_int_equal(sw_loss_amount(&rig->seen[1].loss).packets,
                         10 - (cutoff + size - 1) / size);
        assert_int_equal(rig->seen[1].loss.offset + rig->seen[1].loss.payload, 10 * size);
        rig_destroy(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_any_order_the_pieces_get_one_label),
        cmocka_unit_test(a_start_with_other_ports_does_not_inherit_a_fate),
        cmocka_unit_test(a_datagram_pushed_out_by_a_flood_is_inspected),
        cmocka_unit_test(a_cut_falls_between_datagrams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
