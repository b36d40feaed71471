/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/base/log.h"

#include <stdarg.h>
#include <stdio.h>

void sw_log(SwLog *log, bool trouble, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    log(trouble, message);
}
