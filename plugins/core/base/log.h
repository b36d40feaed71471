/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's log, for rare changes of state. Any thread may call it. */
#ifndef SW_LOG_H
#define SW_LOG_H

#include <stdbool.h>

typedef void SwLog(bool trouble, const char *message);

void sw_log(SwLog *log, bool trouble, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
