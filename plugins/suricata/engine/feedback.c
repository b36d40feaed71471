/* SPDX-License-Identifier: GPL-2.0-only */
#include "suricata/engine/feedback.h"

#include "suricata/engine/convert.h"
#include "suricata/engine/marks.h"
#include "suricata/engine/plugin.h"
#include "suricata/engine/signature.h"

/* The packet on which a thread passes this much stands for all of it, so costly ones are not
 * missed. */
#define NS_A_SAMPLE 1000000

void sw_give_alert_to_archive(const Packet *packet)
{
    SwArchive *archive = sw_plugin.runtime.shared.archive;

    if (archive && packet->alerts.cnt > 0) {
        const SwTuple tuple = sw_tuple_of_packet(packet);

        sw_archive_mark(archive, sw_flow_key(&tuple), SW_KEPT_ALERTED);
    }
}

void sw_give_time_to_causes(const Packet *packet, int64_t nanoseconds)
{
    static SW_THREAD_LOCAL uint64_t unsampled;

    unsampled += (uint64_t)nanoseconds;
    if (unsampled < NS_A_SAMPLE || !(PacketIsIPv4(packet) || PacketIsIPv6(packet)))
        return;

    const SwTuple tuple = sw_tuple_of_packet(packet);
    sw_causes_sample(&sw_plugin.runtime.watch.causes, &tuple,
                     (uint64_t[SW_MEASURES]){ [SW_BY_ENGINE_NS] = unsampled });
    unsampled = 0;
}

void sw_give_feedback(const Packet *packet, const SwPacketMeta *meta, unsigned new_marks)
{
    const SwShared *shared = &sw_plugin.runtime.shared;
    bool wanted = new_marks & SW_MARK_KEPT;

    if (!shared->triage || (packet->alerts.cnt == 0 && !wanted) ||
        !sw_config_uses_triage(shared->config))
        return;

    SwWeights *weights = &shared->triage->weights;
    const uint64_t ends[] = { sw_sender_of(&shared->key, packet->src.addr_data8),
                              sw_sender_of(&shared->key, packet->dst.addr_data8) };
    if (wanted)
        sw_weights_note_alert(weights, sw_key_of_flowbit(sw_marks_keep_bit()), ends);
    for (const PacketAlert *alert = packet->alerts.alerts;
         alert < packet->alerts.alerts + packet->alerts.cnt; alert++) {
        if (!alert->s || !(alert->action & ACTION_ALERT))
            continue;
        sw_signature_repay(weights, alert->s, ends);
        wanted = true;
    }
    if (wanted && (meta->advice.flags & SW_ADVICE_PROMOTED) &&
        !(sw_gate_mark(meta->outlet->gate, meta->advice.slot, SW_MARK_CONFIRMED) &
          SW_MARK_CONFIRMED))
        weights->confirmed++;
}
