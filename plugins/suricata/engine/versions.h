/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between Suricata 8 and its development branch, 9. Include api.h instead. */
#ifndef SW_ENGINE_VERSIONS_H
#define SW_ENGINE_VERSIONS_H

#if SW_SURICATA_MAJOR >= 9

/* clang-format off */
#define SW_FOR_EACH_VERSIONED_IMPORT(X) \
    X(LiveDeviceGetById) X(LiveDeviceGetId) X(SCFlowGetStorageById) X(SCFlowSetStorageById) \
    X(SCFlowStorageRegister) X(SCFlowStorageSize) X(SCRequiresFeature) X(StatsCounterGetLocalValue)
/* clang-format on */

#define SW_API_VERSION 0x0900
typedef uint16_t SwThreadCount;

#define FlowStorageId      SCFlowStorageId
#define FlowGetStorageById SCFlowGetStorageById
#define FlowSetStorageById SCFlowSetStorageById
#define FlowStorageSize    SCFlowStorageSize
#define RequiresFeature    SCRequiresFeature

#define sw_flow_storage_register(name, release) SCFlowStorageRegister(name, release)

#define sw_device_id(device, index)          LiveDeviceGetId(device)
#define sw_packet_device(packet)             LiveDeviceGetById((packet)->livedev_id)
#define sw_packet_set_device(packet, device) ((packet)->livedev_id = LiveDeviceGetId(device))
/* Live capture methods keep other things in that place. */
#define sw_packet_number(packet)                                                                   \
    (SCRunmodeGet() == RUNMODE_PCAP_FILE ? (packet)->pcap_v.pcap_cnt : 0)
#define sw_packet_set_number(packet, number) ((packet)->pcap_v.pcap_cnt = (number))

/* A rule for just TCP or UDP keeps none, so triage takes it to be for any. */
#define sw_rule_protocols(rule)                                                                    \
    ((rule)->proto ? (rule)->proto : &(DetectProto){ .flags = DETECT_PROTO_ANY })

#define sw_counters_of(tv)       (&(tv)->stats)
#define sw_counter_list(tv)      ((tv)->stats.pub.head)
#define sw_counter_array(tv)     ((tv)->stats.priv.head)
#define sw_counter_cell(counter) ((counter).v)
#define sw_counter_value(tv, id)                                                                   \
    ((uint64_t)StatsCounterGetLocalValue(&(tv)->stats, (StatsCounterId){ id }))

#else

/* clang-format off */
#define SW_FOR_EACH_VERSIONED_IMPORT(X) \
    X(FlowGetStorageById) X(FlowSetStorageById) X(FlowStorageRegister) X(FlowStorageSize) \
    X(RequiresFeature) X(StatsGetLocalCounterValue)
/* clang-format on */

#define SW_API_VERSION 0x0800
typedef int SwThreadCount;

#define sw_flow_storage_register(name, release)                                                    \
    FlowStorageRegister(name, sizeof(void *), NULL, release)

#define sw_device_id(device, index)          ((uint16_t)(index))
#define sw_packet_device(packet)             ((packet)->livedev)
#define sw_packet_set_device(packet, device) ((packet)->livedev = (device))
#define sw_packet_number(packet)             ((packet)->pcap_cnt)
#define sw_packet_set_number(packet, number) ((packet)->pcap_cnt = (number))

#define sw_rule_protocols(rule) (&(rule)->proto)

#define sw_counters_of(tv)       (tv)
#define sw_counter_list(tv)      ((tv)->perf_public_ctx.head)
#define sw_counter_array(tv)     ((tv)->perf_private_ctx.head)
#define sw_counter_cell(counter) ((counter).value)
#define sw_counter_value(tv, id) StatsGetLocalCounterValue(tv, id)

#endif

#endif
