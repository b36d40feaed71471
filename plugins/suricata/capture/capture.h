/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The capture module, `suricata --capture-plugin=spillway`: threads of its own read the interfaces
 * of the `af-packet:` section, from before the rules load, and feed Suricata's workers.
 */
#ifndef SW_CAPTURE_H
#define SW_CAPTURE_H

#include <stdbool.h>

/* While the plugin loads. */
void sw_capture_register(void);

bool sw_capture_is_chosen(void);

/* First thing once Suricata has dropped its privileges, whether or not the module is chosen. */
void sw_capture_resume(void);

/* `folders` are as for sw_thread_start(). */
void sw_capture_start(const char *const *folders);

/* Before the disk thread stops, and after it has. */
void sw_capture_stop(void);
void sw_capture_free(void);

#endif
