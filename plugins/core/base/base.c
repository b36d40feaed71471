/* SPDX-License-Identifier: GPL-2.0-only */
#include "core/base/base.h"

#include <stdarg.h>
#include <stdio.h>

bool sw_fail(SwError *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(error->text, sizeof(error->text), format, arguments);
    va_end(arguments);
    return false;
}
