/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Refuses a Suricata that was built differently from the one whose headers we had. Its structures
 * would differ, and Suricata's own check of a plugin's version sees none of that.
 */
#ifndef SW_ENGINE_BUILD_H
#define SW_ENGINE_BUILD_H

/* Compares versions, symbols and configure options. It touches no structure, so it can come first.
 */
void sw_build_check_options(void);

/* Measures the structures themselves, once Suricata can allocate them and before any packet. */
void sw_build_check_layout(void);

#endif
