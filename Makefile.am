ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/plugins $(CORE_CFLAGS) $(JANSSON_CFLAGS) \
	-DSPILLWAY_VERSION='"$(VERSION)"'
common_cflags = -std=c11 -pthread -fvisibility=hidden -Wall -Wextra -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wvla $(WERROR)
AM_CFLAGS = $(common_cflags) $(LTO_FLAGS)

core_sources = \
	plugins/core/base/array.c plugins/core/base/array.h \
	plugins/core/base/band.h \
	plugins/core/base/base.c plugins/core/base/base.h \
	plugins/core/base/clock.h \
	plugins/core/base/hash.h \
	plugins/core/base/log.c plugins/core/base/log.h \
	plugins/core/base/loss.c plugins/core/base/loss.h \
	plugins/core/base/mpsc_list.h \
	plugins/core/base/pool.c plugins/core/base/pool.h \
	plugins/core/base/thread.c plugins/core/base/thread.h \
	plugins/core/packet/classes.c plugins/core/packet/classes.h \
	plugins/core/packet/fragments.c plugins/core/packet/fragments.h \
	plugins/core/packet/frame.c plugins/core/packet/frame.h \
	plugins/core/packet/ftp.c plugins/core/packet/ftp.h \
	plugins/core/packet/label.c plugins/core/packet/label.h \
	plugins/core/packet/parse.c plugins/core/packet/parse.h \
	plugins/core/packet/tuple_hash.h \
	plugins/core/flow/accounts.c plugins/core/flow/accounts.h \
	plugins/core/flow/affinity.c plugins/core/flow/affinity.h \
	plugins/core/flow/bloom.c plugins/core/flow/bloom.h \
	plugins/core/flow/causes.c plugins/core/flow/causes.h \
	plugins/core/flow/flow.c plugins/core/flow/flow.h \
	plugins/core/flow/gaps.c plugins/core/flow/gaps.h \
	plugins/core/flow/table.c plugins/core/flow/table.h \
	plugins/core/flow/tcp.c plugins/core/flow/tcp.h \
	plugins/core/flow/top_flows.c plugins/core/flow/top_flows.h \
	plugins/core/store/coder.c plugins/core/store/coder.h \
	plugins/core/store/context_files.c plugins/core/store/context_files.h \
	plugins/core/store/disk.c plugins/core/store/disk.h \
	plugins/core/store/folder.c plugins/core/store/folder.h \
	plugins/core/store/format.h \
	plugins/core/store/job.h \
	plugins/core/store/journal.c plugins/core/store/journal.h \
	plugins/core/store/key.c plugins/core/store/key.h \
	plugins/core/store/leftovers.c plugins/core/store/leftovers.h \
	plugins/core/store/segment.c plugins/core/store/segment.h \
	plugins/core/queue/arena.c plugins/core/queue/arena.h \
	plugins/core/queue/backlog.c plugins/core/queue/backlog.h \
	plugins/core/queue/block.c plugins/core/queue/block.h \
	plugins/core/queue/run.h \
	plugins/core/queue/writeback.c plugins/core/queue/writeback.h \
	plugins/core/archive/ageing.c plugins/core/archive/ageing.h \
	plugins/core/archive/archive.c plugins/core/archive/archive.h \
	plugins/core/archive/catalog.c plugins/core/archive/catalog.h \
	plugins/core/archive/config.h \
	plugins/core/archive/key_set.h \
	plugins/core/archive/retention.c plugins/core/archive/retention.h \
	plugins/core/archive/slot_file.c plugins/core/archive/slot_file.h \
	plugins/core/outbox/config.h \
	plugins/core/outbox/draft.c plugins/core/outbox/draft.h \
	plugins/core/outbox/ledger.c plugins/core/outbox/ledger.h \
	plugins/core/outbox/outbox.c plugins/core/outbox/outbox.h \
	plugins/core/triage/compiler.c plugins/core/triage/compiler.h \
	plugins/core/triage/grams.c plugins/core/triage/grams.h \
	plugins/core/triage/literals.c plugins/core/triage/literals.h \
	plugins/core/triage/matcher.c plugins/core/triage/matcher.h \
	plugins/core/triage/media.c plugins/core/triage/media.h \
	plugins/core/triage/pattern.h \
	plugins/core/triage/protocols.c plugins/core/triage/protocols.h \
	plugins/core/triage/quic.c plugins/core/triage/quic.h \
	plugins/core/triage/ranges.c plugins/core/triage/ranges.h \
	plugins/core/triage/rules.c plugins/core/triage/rules.h \
	plugins/core/triage/scan.c plugins/core/triage/scan.h \
	plugins/core/triage/triage.c plugins/core/triage/triage.h \
	plugins/core/triage/weights.c plugins/core/triage/weights.h \
	plugins/core/triage/wire_form.c plugins/core/triage/wire_form.h \
	plugins/core/triage/worth.c plugins/core/triage/worth.h \
	plugins/core/policy/balance.c plugins/core/policy/balance.h \
	plugins/core/policy/case.c plugins/core/policy/case.h \
	plugins/core/policy/config.c plugins/core/policy/config.h \
	plugins/core/policy/control.c plugins/core/policy/control.h \
	plugins/core/policy/cost.c plugins/core/policy/cost.h \
	plugins/core/policy/forecast.c plugins/core/policy/forecast.h \
	plugins/core/policy/head.c plugins/core/policy/head.h \
	plugins/core/policy/histogram.c plugins/core/policy/histogram.h \
	plugins/core/policy/load.c plugins/core/policy/load.h \
	plugins/core/policy/mode.h \
	plugins/core/policy/model.c plugins/core/policy/model.h \
	plugins/core/policy/modes/auto.c \
	plugins/core/policy/modes/cutoff.c \
	plugins/core/policy/modes/discard.c \
	plugins/core/policy/modes/page.c \
	plugins/core/policy/modes/sample.c \
	plugins/core/policy/pid.c plugins/core/policy/pid.h \
	plugins/core/policy/policy.c plugins/core/policy/policy.h \
	plugins/core/policy/rank.c plugins/core/policy/rank.h \
	plugins/core/policy/shares.c plugins/core/policy/shares.h \
	plugins/core/policy/signals/class.c \
	plugins/core/policy/signals/cost.c \
	plugins/core/policy/signals/depth.c \
	plugins/core/policy/signals/engine.c \
	plugins/core/policy/signals/media.c \
	plugins/core/policy/signals/share.c \
	plugins/core/policy/signals/stall.c \
	plugins/core/policy/signals/suspect.c \
	plugins/core/policy/verdict.h \
	plugins/core/policy/window.c plugins/core/policy/window.h \
	plugins/core/gate/account.c plugins/core/gate/account.h \
	plugins/core/gate/classify.c \
	plugins/core/gate/commands.h \
	plugins/core/gate/context.c plugins/core/gate/context.h \
	plugins/core/gate/deliver.c plugins/core/gate/deliver.h \
	plugins/core/gate/dequeue.c \
	plugins/core/gate/drop.c plugins/core/gate/drop.h \
	plugins/core/gate/dry_run.c \
	plugins/core/gate/engine.h \
	plugins/core/gate/enqueue.c plugins/core/gate/enqueue.h \
	plugins/core/gate/evict.c plugins/core/gate/evict.h \
	plugins/core/gate/executor.h \
	plugins/core/gate/flow_events.c plugins/core/gate/flow_events.h \
	plugins/core/gate/gate.c plugins/core/gate/gate.h \
	plugins/core/gate/handover.c plugins/core/gate/handover.h \
	plugins/core/gate/kernel_drop.h \
	plugins/core/gate/move.c plugins/core/gate/move.h \
	plugins/core/gate/offload.c plugins/core/gate/offload.h \
	plugins/core/gate/quarantine.c plugins/core/gate/quarantine.h \
	plugins/core/gate/real_run.c \
	plugins/core/gate/reconfigure.c plugins/core/gate/reconfigure.h \
	plugins/core/gate/shipping.c plugins/core/gate/shipping.h \
	plugins/core/gate/shutdown.c \
	plugins/core/gate/standby.c plugins/core/gate/standby.h \
	plugins/core/gate/state.h \
	plugins/core/gate/stats.h \
	plugins/core/gate/suspects.c plugins/core/gate/suspects.h \
	plugins/core/gate/tap.c plugins/core/gate/tap.h \
	plugins/core/runtime/news.c plugins/core/runtime/news.h \
	plugins/core/runtime/options.c plugins/core/runtime/options.h \
	plugins/core/runtime/pairs.c plugins/core/runtime/pairs.h \
	plugins/core/runtime/reload.c plugins/core/runtime/reload.h \
	plugins/core/runtime/runtime.c plugins/core/runtime/runtime.h \
	plugins/core/runtime/series.c plugins/core/runtime/series.h \
	plugins/core/runtime/stats_board.c plugins/core/runtime/stats_board.h \
	plugins/core/runtime/strain.h \
	plugins/core/runtime/values.c plugins/core/runtime/values.h \
	plugins/core/runtime/watermark.h

afpacket_sources = \
	plugins/afpacket/balancer.c plugins/afpacket/balancer.h \
	plugins/afpacket/capture_loop.c \
	plugins/afpacket/capture_state.h \
	plugins/afpacket/capture_thread.c plugins/afpacket/capture_thread.h \
	plugins/afpacket/cbpf.c plugins/afpacket/cbpf.h \
	plugins/afpacket/channel.c plugins/afpacket/channel.h \
	plugins/afpacket/drop_leases.c plugins/afpacket/drop_leases.h \
	plugins/afpacket/drop_program.c plugins/afpacket/drop_program.h \
	plugins/afpacket/drop_table.h \
	plugins/afpacket/locality.c plugins/afpacket/locality.h \
	plugins/afpacket/merge.c plugins/afpacket/merge.h \
	plugins/afpacket/port.c plugins/afpacket/port.h \
	plugins/afpacket/socket.c plugins/afpacket/socket.h \
	plugins/afpacket/worker_link.c plugins/afpacket/worker_link.h

status_sources = \
	plugins/status/answers.c plugins/status/answers.h \
	plugins/status/events.c plugins/status/events.h \
	plugins/status/reading.c plugins/status/reading.h \
	plugins/status/service.c plugins/status/service.h \
	plugins/status/socket.c plugins/status/socket.h \
	plugins/status/verdict.c plugins/status/verdict.h

daq_sources = \
	plugins/daq/api.h \
	plugins/daq/consumer.c plugins/daq/consumer.h \
	plugins/daq/instance.c plugins/daq/instance.h \
	plugins/daq/messages.c plugins/daq/messages.h \
	plugins/daq/module.c \
	plugins/daq/process.c plugins/daq/process.h \
	plugins/daq/reader.c plugins/daq/reader.h \
	plugins/daq/rule_files.c plugins/daq/rule_files.h \
	plugins/daq/snort_rule.c plugins/daq/snort_rule.h

plugin_sources = \
	plugins/suricata/capture/capture.c plugins/suricata/capture/capture.h \
	plugins/suricata/capture/interface.c plugins/suricata/capture/interface.h \
	plugins/suricata/capture/workers.c plugins/suricata/capture/workers.h \
	plugins/suricata/compat/htp/htp_rs.h \
	plugins/suricata/engine/alert_filter.c plugins/suricata/engine/alert_filter.h \
	plugins/suricata/engine/annotate.c plugins/suricata/engine/annotate.h \
	plugins/suricata/engine/api.h \
	plugins/suricata/engine/build.c plugins/suricata/engine/build.h \
	plugins/suricata/engine/bypass.h \
	plugins/suricata/engine/commands.c plugins/suricata/engine/commands.h \
	plugins/suricata/engine/contents.c plugins/suricata/engine/contents.h \
	plugins/suricata/engine/convert.c plugins/suricata/engine/convert.h \
	plugins/suricata/engine/counters.c plugins/suricata/engine/counters.h \
	plugins/suricata/engine/dry_run.c plugins/suricata/engine/dry_run.h \
	plugins/suricata/engine/event_fields.c plugins/suricata/engine/event_fields.h \
	plugins/suricata/engine/events.c plugins/suricata/engine/events.h \
	plugins/suricata/engine/expiry.c plugins/suricata/engine/expiry.h \
	plugins/suricata/engine/feedback.c plugins/suricata/engine/feedback.h \
	plugins/suricata/engine/flow_state.c plugins/suricata/engine/flow_state.h \
	plugins/suricata/engine/flush.c plugins/suricata/engine/flush.h \
	plugins/suricata/engine/hold.c plugins/suricata/engine/hold.h \
	plugins/suricata/engine/imports.h \
	plugins/suricata/engine/marks.c plugins/suricata/engine/marks.h \
	plugins/suricata/engine/memcaps.c plugins/suricata/engine/memcaps.h \
	plugins/suricata/engine/packet_log.c plugins/suricata/engine/packet_log.h \
	plugins/suricata/engine/packet_meta.h \
	plugins/suricata/engine/plugin.h \
	plugins/suricata/engine/recall.c plugins/suricata/engine/recall.h \
	plugins/suricata/engine/reload.c plugins/suricata/engine/reload.h \
	plugins/suricata/engine/rule_kinds.c plugins/suricata/engine/rule_kinds.h \
	plugins/suricata/engine/rule_reader.c plugins/suricata/engine/rule_reader.h \
	plugins/suricata/engine/ruleset.c plugins/suricata/engine/ruleset.h \
	plugins/suricata/engine/settings.c plugins/suricata/engine/settings.h \
	plugins/suricata/engine/signature.c plugins/suricata/engine/signature.h \
	plugins/suricata/engine/stream_gap.c plugins/suricata/engine/stream_gap.h \
	plugins/suricata/engine/transactions.h \
	plugins/suricata/engine/versions.h \
	plugins/suricata/engine/veto.c plugins/suricata/engine/veto.h \
	plugins/suricata/engine/worker.c plugins/suricata/engine/worker.h \
	plugins/suricata/engine/yaml_survey.c plugins/suricata/engine/yaml_survey.h \
	plugins/suricata/plugin.c \
	plugins/suricata/preprocessor/busy_period.c plugins/suricata/preprocessor/busy_period.h \
	plugins/suricata/preprocessor/driver.c plugins/suricata/preprocessor/driver.h \
	plugins/suricata/preprocessor/idle.c plugins/suricata/preprocessor/idle.h \
	plugins/suricata/preprocessor/method.c plugins/suricata/preprocessor/method.h \
	plugins/suricata/preprocessor/pipeline.c plugins/suricata/preprocessor/pipeline.h \
	plugins/suricata/preprocessor/playback.c plugins/suricata/preprocessor/playback.h \
	plugins/suricata/preprocessor/preprocessor.c plugins/suricata/preprocessor/preprocessor.h \
	plugins/suricata/preprocessor/redirect.c plugins/suricata/preprocessor/redirect.h \
	plugins/suricata/preprocessor/ring.c plugins/suricata/preprocessor/ring.h \
	plugins/suricata/preprocessor/ring_lag.c plugins/suricata/preprocessor/ring_lag.h \
	plugins/suricata/preprocessor/waker.c plugins/suricata/preprocessor/waker.h

noinst_LTLIBRARIES = libcore.la libafpacket.la
libcore_la_SOURCES = $(core_sources) $(status_sources)
libcore_la_LIBADD = $(CORE_LIBS) $(JANSSON_LIBS) -lm
libafpacket_la_SOURCES = $(afpacket_sources)

plugindir = $(libdir)/suricata
if WITH_SURICATA
plugin_LTLIBRARIES = spillway.la
endif
spillway_la_SOURCES = $(plugin_sources)
spillway_la_CPPFLAGS = $(AM_CPPFLAGS) $(SURICATA_CPPFLAGS) $(YAML_CFLAGS) \
	-idirafter $(srcdir)/plugins/suricata/compat -DOS_LINUX \
	-D__SCFILENAME__='"spillway"'
spillway_la_LDFLAGS = -module -avoid-version -shared
spillway_la_LIBADD = libafpacket.la libcore.la $(YAML_LIBS)

daqdir = $(libdir)/daq
if WITH_DAQ
daq_LTLIBRARIES = daq_spillway.la
endif
daq_spillway_la_SOURCES = $(daq_sources)
daq_spillway_la_CPPFLAGS = $(AM_CPPFLAGS) $(DAQ_CPPFLAGS)
daq_spillway_la_LDFLAGS = -module -avoid-version -shared
daq_spillway_la_LIBADD = libcore.la

bin_PROGRAMS = spillway-relay
spillway_relay_SOURCES = \
	plugins/relay/arguments.c plugins/relay/arguments.h \
	plugins/relay/checksum.c plugins/relay/checksum.h \
	plugins/relay/relay.c \
	plugins/relay/report.c plugins/relay/report.h \
	plugins/relay/stream.c plugins/relay/stream.h
spillway_relay_LDADD = libafpacket.la libcore.la

# The kernel filter is compiled for eBPF, and goes into both programs as a list of bytes.
EXTRA_DIST = plugins/afpacket/drop.bpf.c
BUILT_SOURCES = drop.bpf.inc
CLEANFILES = drop.bpf.o drop.bpf.inc
# Clang 20 defaults to v3, whose atomic instructions Linux refuses before 5.12.
bpf_flags = -target bpf -mcpu=v2 -O2 -g -Wall -Wextra $(WERROR) -I$(srcdir)/plugins $(CORE_CFLAGS) \
	-idirafter /usr/include/$(MULTIARCH)

drop.bpf.inc: $(srcdir)/plugins/afpacket/drop.bpf.c $(srcdir)/plugins/afpacket/drop_table.h
	$(AM_V_GEN)$(CLANG) $(bpf_flags) -c $(srcdir)/plugins/afpacket/drop.bpf.c -o drop.bpf.o
	$(AM_V_at)od -An -v -tu1 drop.bpf.o | sed 's/[0-9][0-9]*/&,/g' >$@

# For clang-tidy and the tests.
print-flags:
	@echo -std=c11 -DHAVE_CONFIG_H -I$(abs_builddir) $(spillway_la_CPPFLAGS) $(DAQ_CPPFLAGS)
print-bpf-flags:
	@echo $(bpf_flags)
print-libs:
	@echo $(libcore_la_LIBADD)
.PHONY: print-flags print-bpf-flags print-libs

include qa/bench/Makefile.inc
include qa/daq/Makefile.inc
include qa/fuzz/Makefile.inc
include qa/unit/Makefile.inc
include install.am
include dist.am
