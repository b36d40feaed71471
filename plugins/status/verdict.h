/* SPDX-License-Identifier: GPL-2.0-only */
/* What a dry run has shown so far, in sentences for the operator. */
#ifndef SW_STATUS_VERDICT_H
#define SW_STATUS_VERDICT_H

#include "core/runtime/runtime.h"

#include <jansson.h>

/* An object whose keys are, in order, `today`, `gain`, perhaps `provide`, and `next`. */
json_t *sw_verdict(SwRuntime *runtime);

#endif
