/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/preprocessor/method.h"

#include <string.h>

#define KERNEL_COUNTERS .packets = "capture.kernel_packets", .drops = "capture.kernel_drops"

static const SwMethod methods[] = {
    { "ReceiveAFP", SW_SIGNAL_AGE, KERNEL_COUNTERS },
    { "ReceivePcap", SW_SIGNAL_AGE, KERNEL_COUNTERS },
    { "ReceiveErfDag", SW_SIGNAL_AGE, KERNEL_COUNTERS },
    { "NapatechStream", SW_SIGNAL_AGE, KERNEL_COUNTERS },
    { "ReceiveAFXDP", SW_SIGNAL_READS, .packets = "capture.afxdp_packets",
      .drops = "capture.kernel_drops", .packets_omit_drops = true, .frame_stride = 4096 },
    { "ReceiveDPDK", SW_SIGNAL_READS, .packets = "capture.packets",
      .drops = "capture.dpdk.imissed" },
    { "ReceivePfring", SW_SIGNAL_WAITS, KERNEL_COUNTERS, .hides_silence = true },
    { "ReceiveNFLOG", SW_SIGNAL_WAITS, KERNEL_COUNTERS, .hides_silence = true },
};

const SwMethod *sw_method_find(const char *module)
{
    static const SwMethod other = { "", SW_SIGNAL_WAITS, KERNEL_COUNTERS };

    for (size_t i = 0; i < SW_COUNT(methods); i++) {
        if (strcmp(methods[i].module, module) == 0)
            return &methods[i];
    }
    return &other;
}
