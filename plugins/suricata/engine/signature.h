/* SPDX-License-Identifier: GPL-2.0-only */
/* One of Suricata's rules, in triage's terms. */
#ifndef SW_ENGINE_SIGNATURE_H
#define SW_ENGINE_SIGNATURE_H

#include "suricata/engine/api.h"

#include "core/triage/weights.h"

/* Adds it, unless it can lead to no alert. */
void sw_signature_add(SwRules *rules, const DetectEngineCtx *engine, const Signature *signature);

/* For an alert: repays the rule, and those that set the flowbits which it needs. */
void sw_signature_repay(SwWeights *weights, const Signature *signature, const uint64_t ends[2]);

#endif
