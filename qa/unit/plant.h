/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A link and an engine on a simulated clock, for the controllers to act on. Flow sizes follow a
 * bounded Pareto law, a flow's start costs more than its rest, and the engine's speed wanders.
 */
#ifndef QA_PLANT_H
#define QA_PLANT_H

#include "core/policy/model.h"
#include "core/policy/policy.h"

#define PLANT_STEP  (20 * SW_MS)
#define PLANT_FLOWS 256
#define PLANT_QUEUE (1 << 20)

typedef struct {
    double smallest; /* bytes */
    double largest;
    double tail;
    double start_cost;    /* of a new flow, in packets */
    double capacity;      /* packets a second of the uncut mix */
    double speed_noise;   /* relative */
    double capture_share; /* of the CPU, at a load of 1, that the engine does not get */
} PlantParams;

typedef struct {
    float cost;
    uint32_t length;
    SwTime arrival;
} PlantPacket;

typedef struct {
    PlantParams params;
    SwControl control;
    SwSpeed speed;
    SwModel model;
    SwTime now;
    uint64_t random;
    double mean_cost;
    double wander;
    double credit;
    SwFlow flows[PLANT_FLOWS];
    uint64_t sizes[PLANT_FLOWS];
    PlantPacket queue[PLANT_QUEUE];
    uint32_t head;
    uint32_t tail;
    SwAmount waiting;

    /* Of the latest step. */
    double busy;
    double delay;
    uint64_t discarded; /* ever */
    uint64_t least_cut; /* the shallowest depth at which a flow was cut */
} Plant;

/* Free it with free(). `config` must outlive it. */
Plant *plant_create(const SwConfig *config, const PlantParams *params, uint64_t seed);

/* Advances by PLANT_STEP, with traffic at `load` times the engine's capacity. */
void plant_step(Plant *plant, double load);

#endif
