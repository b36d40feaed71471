/* SPDX-License-Identifier: GPL-2.0-only */
/* The `spillway:` section of suricata.yaml. */
#ifndef SW_SETTINGS_H
#define SW_SETTINGS_H

#include "suricata/plugin.h"

/* A bad value is fatal. So is an unknown key, but only in a configuration test. */
void sw_settings_load(SwConfig *config);

/* Takes over the settings of Suricata's own that say what a flow is. */
void sw_settings_follow_engine(SwConfig *config);

#endif
