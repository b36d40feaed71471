/* SPDX-License-Identifier: GPL-2.0-only */
#include "plant.h"

#include "core/base/hash.h"

#include <math.h>
#include <stdlib.h>

#define SEGMENT 1400
#define WARM_UP 400000 /* packets, so that the mix of flows is steady from the first step */

static double uniform(Plant *plant)
{
    plant->random = sw_rehash(plant->random, 0);
    return (double)(plant->random >> 11) / 0x1p53;
}

static uint64_t draw_size(Plant *plant)
{
    const PlantParams *params = &plant->params;
    const double span = 1 - pow(params->smallest / params->largest, params->tail);

    return (uint64_t)(params->smallest / pow(1 - uniform(plant) * span, 1 / params->tail));
}

static SwFlow *next_packet(Plant *plant, SwPosition *position, PlantPacket *packet)
{
    const size_t index = (size_t)(uniform(plant) * PLANT_FLOWS);
    SwFlow *flow = &plant->flows[index];

    if (flow->depth >= plant->sizes[index]) {
        plant->sizes[index] = draw_size(plant);
        *flow = (SwFlow){ .name = (uint32_t)plant->random };
    }
    *position = (SwPosition){
        .depth = flow->depth, .sent = flow->sent[0], .packets = flow->packets++, .advances = true
    };
    /* A handshake, and then two segments to each ACK. */
    const bool empty = position->packets < 3 || position->packets % 3 == 2;
    const uint32_t payload = empty ? 0 : SEGMENT;
    sw_flow_deepen(flow, 0, payload);
    *packet = (PlantPacket){
        .cost = (float)(position->packets == 0 ? plant->params.start_cost : 1),
        .length = payload + 54,
        .arrival = plant->now,
    };
    return flow;
}

Plant *plant_create(const SwConfig *config, const PlantParams *params, uint64_t seed)
{
    Plant *plant = calloc(1, sizeof(*plant));
    SwPosition position;
    PlantPacket packet;

    if (!plant)
        abort();
    plant->params = *params;
    plant->random = seed;
    plant->now = SW_SECOND;
    plant->least_cut = SW_NO_LIMIT;
    plant->model.memory = (double)config->spool_memory;
    sw_control_init(&plant->control, config);
    for (int i = 0; i < 2 * WARM_UP; i++) {
        next_packet(plant, &position, &packet);
        plant->mean_cost += i < WARM_UP ? 0 : packet.cost / WARM_UP;
    }
    return plant;
}

/* Returns the cost of what was admitted. */
static double arrive(Plant *plant, double load, SwAmount *admitted)
{
    const long count = lround(load * plant->params.capacity * sw_seconds(PLANT_STEP));
    double cost = 0;

    for (long i = 0; i < count; i++) {
        SwPosition position;
        PlantPacket packet;
        SwFlow *flow = next_packet(plant, &position, &packet);

        const SwCase judged = sw_case_of(plant->control.config, flow, 0, &position);
        sw_control_observe(&plant->control, &judged, (SwAmount){ 1, packet.length }, flow->cut);
        flow->cut = sw_policy_decide(&plant->control, &judged).discard;
        if (flow->cut) {
            plant->discarded++;
            plant->least_cut = SW_MIN(plant->least_cut, position.depth);
            continue;
        }
        plant->queue[plant->tail++ % PLANT_QUEUE] = packet;
        sw_amount_add(&plant->waiting, 1, packet.length);
        sw_amount_add(admitted, 1, packet.length);
        cost += packet.cost;
    }
    return cost;
}

static void serve(Plant *plant, double budget, SwInterval *interval)
{
    for (plant->credit += budget; plant->credit > 0 && plant->head != plant->tail; plant->head++) {
        const PlantPacket *packet = &plant->queue[plant->head % PLANT_QUEUE];

        plant->credit -= packet->cost;
        sw_amount_take(&plant->waiting, 1, packet->length);
        sw_amount_add(&interval->served, 1, packet->length);
    }
    plant->busy = 1 - fmax(plant->credit, 0) / budget;
    plant->credit = fmin(plant->credit, 0);
    interval->busy = (SwTime)(plant->busy * PLANT_STEP);
    interval->urgent = plant->waiting;
    interval->saturated = plant->head != plant->tail;
    if (interval->saturated)
        interval->urgent_age = plant->now - plant->queue[plant->head % PLANT_QUEUE].arrival;
    plant->delay = sw_seconds(interval->urgent_age);
}

void plant_step(Plant *plant, double load)
{
    const SwConfig *config = plant->control.config;
    const double span = sw_seconds(PLANT_STEP);
    SwInterval interval = { .span = PLANT_STEP };
    SwLoad measured = { 0 };

    /* Noise that lasts about a tenth of a second, with unit variance. */
    plant->wander = 0.8 * plant->wander + 0.6 * sqrt(12) * (uniform(plant) - 0.5);
    const double budget = plant->params.capacity * plant->mean_cost * span *
                          (1 - plant->params.capture_share * load) *
                          exp(plant->params.speed_noise * plant->wander);
    const double cost = arrive(plant, load, &interval.admitted);

    plant->now += PLANT_STEP;
    serve(plant, budget, &interval);
    if (config->dry_run) {
        const SwModelQueue arrived[SW_FATES] = {
            { cost / budget * span, (double)interval.admitted.bytes },
        };

        sw_model_update(&plant->model, arrived, span, &measured);
    } else {
        sw_load_measure(&plant->speed, &interval, config->spool_memory, &measured);
    }
    sw_control_update(&plant->control, &measured, plant->now);
}
