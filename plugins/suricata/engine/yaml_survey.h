/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A first look at a configuration file and all that it includes. Suricata's own reader tells only
 * its log what is wrong, and overflows its stack on a file that includes itself.
 */
#ifndef SW_ENGINE_YAML_SURVEY_H
#define SW_ENGINE_YAML_SURVEY_H

#include "core/base/base.h"

typedef struct {
    const char *folder; /* of relative includes */
    unsigned files;
    bool has_section; /* there is a top-level key for Spillway */
} SwYamlSurvey;

/* It may be called for several files in turn. */
bool sw_yaml_survey(SwYamlSurvey *survey, const char *name, SwError *error);

#endif
