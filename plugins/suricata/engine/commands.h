/* SPDX-License-Identifier: GPL-2.0-only */
/* Spillway's commands on Suricata's socket. None takes arguments, which suricatasc would drop. */
#ifndef SW_ENGINE_COMMANDS_H
#define SW_ENGINE_COMMANDS_H

/* Call once the command socket exists. */
void sw_commands_register(void);

/*
 * Suricata's socket is silent while rules load and while it stops. So a live sensor answers on one
 * of its own too, whose name is that one's and ".spillway".
 */
void sw_commands_serve(void);
void sw_commands_stop(void);

#endif
