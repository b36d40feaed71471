/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands that a running sensor answers, whatever carries them. */
#ifndef SW_ANSWERS_H
#define SW_ANSWERS_H

#include "status/reading.h"

#include <jansson.h>

typedef struct {
    SwRuntime *runtime;
    const char *front_end;
    const char *log; /* where its warnings go, as an operator would say it */
    /* These are optional. */
    SwReading (*read)(void);
    void (*amend)(json_t *status);
    const char *(*name_protocol)(uint8_t protocol); /* NULL if it has no name */
} SwSensor;

typedef struct {
    const char *name;
    json_t *(*answer)(const SwSensor *sensor);
} SwCommand;

/* It ends in a NULL name. */
extern const SwCommand sw_commands[];

#endif
