/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every symbol that the plugin takes from Suricata; a test keeps the list whole.
 *
 * If one is missing when it loads a plugin, Suricata logs a notice and runs without. So they are
 * weak: the plugin then loads, and can refuse by name.
 */
#ifndef SW_IMPORTS_H
#define SW_IMPORTS_H

/* clang-format off */
#define SW_FOR_EACH_IMPORT(X) \
    X(AppLayerDecoderEventsResetEvents) X(AppLayerGetTxIterator) \
    X(AppLayerParserGetDecoderEvents) X(AppLayerParserGetEventsByTx) \
    X(AppLayerParserGetStateProgress) X(AppLayerParserGetStateProgressCompletionStatus) \
    X(AppLayerParserGetTransactionActive) X(AppLayerParserGetTx) X(AppLayerParserGetTxCnt) \
    X(AppLayerParserGetTxData) X(AppLayerParserGetTxFiles) X(ChecksumAutoModeCheck) \
    X(ConfFindDeviceConfig) X(ConfUnixSocketIsEnable) X(CreateEveThreadCtx) \
    X(CreateIsoTimeString) X(DatalinkSetGlobalType) X(DecodeCHDLC) X(DecodeEthernet) \
    X(DecodeGeneveConfig) X(DecodeGeneveEnabledForPort) X(DecodeNull) X(DecodePPP) X(DecodeRaw) \
    X(DecodeRegisterPerfCounters) X(DecodeSll) X(DecodeSll2) X(DecodeTeredoConfig) \
    X(DecodeTeredoEnabledForPort) X(DecodeThreadVarsAlloc) X(DecodeThreadVarsFree) \
    X(DecodeUpdatePacketCounters) X(DecodeVXLANConfig) X(DecodeVXLANEnabledForPort) \
    X(DefragTimeoutHash) X(DetectBufferTypeGetByName) X(DetectEngineBufferTypeGetById) \
    X(DetectEngineEnabled) X(DetectEngineStateResetTxs) X(DetectProtoContainsProto) \
    X(DisableIfaceOffloading) X(EngineModeIsFirewall) X(EngineModeIsIPS) X(FlowAlloc) \
    X(FlowBitIsset) X(FlowFree) X(FlowGetMemcap) X(FlowGetMemuse) \
    X(FlowPseudoPacketGet) X(FlowSpareGetPoolSize) X(FlowSparePoolUpdate) \
    X(FlowWorkerGetDetectCtxPtr) X(FreeEveThreadCtx) \
    X(GetIfaceOffloading) X(GetIfaceRSSQueuesNum) X(GetProgramVersion) X(HashTableLookup) \
    X(HostTimeoutHash) X(HttpRangeContainersTimeoutHash) X(IPPairTimeoutHash) \
    X(IsRunModeOffline) X(LiveBuildDeviceList) X(LiveDeviceDropAdd) \
    X(LiveDeviceInvalidChecksumsGet) X(LiveDevicePktsAdd) X(LiveGetDevice) X(LiveGetDeviceCount) \
    X(LiveGetDeviceName) X(LiveGetOffload) X(LiveRegisterDeviceName) X(OutputJsonBuilderBuffer) \
    X(OutputJsonLogInitSub) X(OutputRegisterPacketSubModule) X(PacketAlertRecycle) \
    X(PacketCopyData) X(PacketDecodeFinalize) X(PacketDequeue) X(PacketDequeueNoLock) \
    X(PacketFree) X(PacketGetFromAlloc) X(PacketGetFromQueueOrAlloc) X(PacketPoolWait) \
    X(PacketSetData) X(ParseSizeStringU64) X(Prefilter) X(PrintInet) \
    X(RunModeRegisterNewRunMode) X(RunModeSetLiveCaptureWorkers) X(SCConfGetBool) \
    X(SCConfGetNode) X(SCConfGetNonNull) X(SCConfNodeChildValueIsTrue) X(SCConfNodeLookupChild) \
    X(SCConfNodeLookupChildValue) X(SCConfNodeLookupKeyValue) X(SCConfSet) X(SCConfValIsFalse) \
    X(SCConfNodeFree) X(SCConfNodeGetNodeOrCreate) X(SCConfNodeNew) X(SCConfYamlHandleInclude) \
    X(SCConfValIsTrue) X(SCConfigGetLogDirectory) X(SCEveRegisterCallback) \
    X(SCFlowRegisterUpdateCallback) X(SCJbClone) X(SCJbClose) X(SCJbFree) X(SCJbLen) \
    X(SCJbNewObject) X(SCJbOpenObject) X(SCJbPtr) X(SCJbSetBool) X(SCJbSetString) X(SCJbSetUint) \
    X(SCJbAppendString) X(SCJbOpenArray) X(SCJbStartObject) \
    X(SCLog) X(SCLogErr) X(SCOutputRegisterFlowLogger) X(SCOutputRegisterPacketLogger) \
    X(SCPluginRegisterCapture) X(SCProtoNameValid) X(SCRegisterOnLoggingReady) X(SCRunmodeGet) \
    X(SCRunmodeSet) X(StatsRegisterGlobalCounter) X(StatsSyncCounters) \
    X(StatsSyncCountersIfSignalled) X(StreamTcpDisableAppLayer) X(StreamTcpGetMemcap) \
    X(StreamTcpMemuseCounter) X(StreamTcpPruneSession) X(StreamTcpReassembleGetMemcap) \
    X(StreamTcpReassembleMemuseGlobalCounter) X(StreamTcpReturnStreamSegments) \
    X(StreamingBufferClear) X(StreamingBufferGetDataAtOffset) X(ThresholdsExpire) \
    X(TimeModeSetLive) X(TimeSetByThread) X(TmModuleGetById) X(TmThreadCountThreadsByTmmFlags) \
    X(TmThreadsCheckFlag) X(TmThreadsGetWorkerThreadMax) X(TmThreadsSetFlag) \
    X(TmThreadsSlotVarRun) X(TmThreadsUnsetFlag) X(TmqhOutputPacketpool) \
    X(TmqhReleasePacketsToPacketPool) X(UnixManagerRegisterBackgroundTask) \
    X(UnixManagerRegisterCommand) X(UtilCpuGetNumProcessorsOnline) X(VarNameStoreLookupByName) \
    X(default_packet_size) X(flow_config) X(flow_hash) X(flow_timeouts_normal) X(g_livedev_mask) \
    X(g_recurlvl_mask) X(g_vlan_mask) X(htp_tx_request_protocol_number) \
    X(htp_tx_response_protocol_number) X(known_proto) X(max_pending_packets) X(pcap_filename) \
    X(sigmatch_table) X(stream_config) X(strlcpy) X(suricata_ctl_flags) X(thread_name_workers) \
    X(FlowKeyGetHash) X(FlowSetupPacket) X(SCFlowRegisterInitCallback) X(suricata) \
    X(thread_affinity) X(threading_set_cpu_affinity) X(tmm_modules) SW_FOR_EACH_VERSIONED_IMPORT(X)
/* clang-format on */

#define SW_PRAGMA(text) _Pragma(#text)
#define SW_WEAKEN(name) SW_PRAGMA(weak name)
SW_FOR_EACH_IMPORT(SW_WEAKEN)

#endif
