/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/policy/mode.h"

#define NAME_OF(NAME, name) #name,
#define OPS_OF(NAME, name)  &sw_mode_##name,

const char *const sw_mode_names[] = { SW_MODES(NAME_OF) NULL };
const char *const sw_tracker_names[] = { "exact", "bloom", NULL };
const char *const sw_forced_defer_names[] = { "none", "all", "tails", NULL };
const char *const sw_priority_names[] = { "low", "normal", "high", NULL };
const char *const sw_worth_names[] = { "none", "port", "sizes", NULL };

SwConfig sw_config_defaults(void)
{
    return (SwConfig){
        .mode = SW_MODE_AUTO,
        .classes.list[0] = { .cutoff = { .bytes = 64 * SW_KB, .packets = SW_NO_LIMIT }, .priority = SW_PRIORITY_NORMAL },
        .engine_rate = SW_NO_LIMIT,
        .min_head = 2 * SW_KB,
        .target_delay = 250 * SW_MS,
        .max_delay = 600 * SW_SECOND,
        .drain_timeout = 30 * SW_SECOND,
        .gap_interval = 5 * SW_SECOND,
        .discard = { .floor = 10, .window = 100 * SW_MS },
        /* The gains are the paper's. They apply once the operator sets any one of them. */
        .sample = { .constant = 1100000, .kp = 3333335, .ki = 0.00093, .kd = 1500, .target = 0.25 },
        .costly = { .enabled = true, .low = SW_MS / 2, .high = 5 * SW_MS },
        .triage = { .enabled = true, .media = true },
        .capture = { .threads = 1, .kernel_filter = true, .locality = 10 * SW_MS, .balance = true, .park_after = 10 * SW_SECOND },
        .parse = sw_parse_defaults,
        .idle = { .tcp = 600 * SW_SECOND, .other = 30 * SW_SECOND },
        .longest_idle = { .tcp = 600 * SW_SECOND, .other = 300 * SW_SECOND },
        .flow_memory = 64 * SW_MB,
        .spool_memory = 256 * SW_MB,
        .disk = {
            .max_size = 10 * SW_GB,
            .reserve = SW_AUTO_RESERVE,
            .write_rate = SW_NO_LIMIT,
            .retention = 86400 * SW_SECOND,
            .context = 128 * SW_KB, /* Suricata inspects 100 kB of an HTTP body by default */
        },
        .archive = { .max_size = 10 * SW_GB, .max_age = SW_SECOND * 86400 * 30 },
        .outbox = { .max_size = SW_GB, .delay = 2 * SW_SECOND },
    };
}

const SwModeOps *sw_mode_of(const SwConfig *config)
{
    static const SwModeOps *const modes[] = { SW_MODES(OPS_OF) };

    return modes[config->mode];
}

bool sw_config_has(const SwConfig *config, unsigned trait)
{
    return (sw_mode_of(config)->traits | (config->forced_defer != SW_DEFER_NONE ? SW_BY_FLOW : 0)) &
           trait;
}
