/* SPDX-License-Identifier: GPL-2.0-only */
/* The `spillway:` section of suricata.yaml. */
#ifndef SW_ENGINE_SETTINGS_H
#define SW_ENGINE_SETTINGS_H

#include "suricata/engine/plugin.h"

/* A bad value is fatal. So is an unknown key, but only in a configuration test. */
void sw_settings_load(SwConfig *config);

/* The same from another tree, to which its texts then point. An unknown key is an error. */
bool sw_settings_read(const SCConfNode *root, SwConfig *config, SwError *error);

/* The gate must tell flows apart as the engine does. The second needs its flow table set up. */
void sw_settings_follow_decoder(SwParseOptions *options);
void sw_settings_follow_timeouts(SwConfig *config);

/* What a replay must know, and would not find in the file if the command line had set it. */
uint16_t sw_settings_host_flags(void);

/* That of the first EVE log that has Community IDs. */
uint16_t sw_settings_community_seed(void);

#endif
