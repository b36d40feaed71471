/* SPDX-License-Identifier: GPL-2.0-only */
/* Points Suricata's calls of a library function elsewhere, as the dynamic linker could have. */
#ifndef SW_REDIRECT_H
#define SW_REDIRECT_H

#include "core/base/base.h"

typedef void SwAnyFunction(void);

/* Call before capture starts. False if Suricata was linked in a way that does not allow it. */
bool sw_redirect(const char *name, SwAnyFunction *replacement);

#endif
