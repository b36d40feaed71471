/* SPDX-License-Identifier: GPL-2.0-only */
/* Spillway's commands on Suricata's socket. None takes arguments, which suricatasc would drop. */
#ifndef SW_ENGINE_COMMANDS_H
#define SW_ENGINE_COMMANDS_H

/* Call once the command socket exists. */
void sw_commands_register(void);

#endif
