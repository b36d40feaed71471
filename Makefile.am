ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/plugins $(CORE_CFLAGS) -DSPILLWAY_VERSION='"$(VERSION)"'
common_cflags = -std=c11 -pthread -fvisibility=hidden -Wall -Wextra -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wvla $(WERROR)
AM_CFLAGS = $(common_cflags) $(LTO_FLAGS)

core_sources = \
	plugins/core/accounts.c plugins/core/accounts.h \
	plugins/core/admit.c \
	plugins/core/base.c plugins/core/base.h \
	plugins/core/bloom.c plugins/core/bloom.h \
	plugins/core/board.c plugins/core/board.h \
	plugins/core/classes.c plugins/core/classes.h \
	plugins/core/clock.h \
	plugins/core/config.c plugins/core/config.h \
	plugins/core/control.c plugins/core/control.h \
	plugins/core/costly.c plugins/core/costly.h \
	plugins/core/datagrams.c plugins/core/datagrams.h \
	plugins/core/dequeue.c plugins/core/dequeue.h \
	plugins/core/discard.c plugins/core/discard.h \
	plugins/core/disk.c plugins/core/disk.h \
	plugins/core/flow.c plugins/core/flow.h \
	plugins/core/flow_table.c plugins/core/flow_table.h \
	plugins/core/folder.c plugins/core/folder.h \
	plugins/core/frame.c plugins/core/frame.h \
	plugins/core/ftp.c plugins/core/ftp.h \
	plugins/core/gate.c plugins/core/gate.h \
	plugins/core/gate_private.h \
	plugins/core/handover.c plugins/core/handover.h \
	plugins/core/hash.h \
	plugins/core/head.c plugins/core/head.h \
	plugins/core/heavy.c plugins/core/heavy.h \
	plugins/core/histogram.c plugins/core/histogram.h \
	plugins/core/host.h \
	plugins/core/label.c plugins/core/label.h \
	plugins/core/load.c plugins/core/load.h \
	plugins/core/locality.c plugins/core/locality.h \
	plugins/core/log.c plugins/core/log.h \
	plugins/core/loss.c plugins/core/loss.h \
	plugins/core/mailbox.h \
	plugins/core/offload.c plugins/core/offload.h \
	plugins/core/options.c plugins/core/options.h \
	plugins/core/orders.h \
	plugins/core/pace.c plugins/core/pace.h \
	plugins/core/pager.c plugins/core/pager.h \
	plugins/core/parse.c plugins/core/parse.h \
	plugins/core/policy.c plugins/core/policy.h \
	plugins/core/pool.c plugins/core/pool.h \
	plugins/core/record.h \
	plugins/core/rehearsal.c plugins/core/rehearsal.h \
	plugins/core/report.c plugins/core/report.h \
	plugins/core/room.c \
	plugins/core/sample.c plugins/core/sample.h \
	plugins/core/segment.c plugins/core/segment.h \
	plugins/core/serve.c \
	plugins/core/shutdown.c plugins/core/shutdown.h \
	plugins/core/spool.c plugins/core/spool.h \
	plugins/core/stats.h \
	plugins/core/tcp.c plugins/core/tcp.h \
	plugins/core/thread.c plugins/core/thread.h \
	plugins/core/tuple_hash.h \
	plugins/core/values.c plugins/core/values.h \
	plugins/core/verdict.h \
	plugins/core/witness.c plugins/core/witness.h

intake_sources = \
	plugins/intake/channel.c plugins/intake/channel.h \
	plugins/intake/classic.c plugins/intake/classic.h \
	plugins/intake/drop_program.c plugins/intake/drop_program.h \
	plugins/intake/drop_table.h \
	plugins/intake/dropper.c plugins/intake/dropper.h \
	plugins/intake/feed.c plugins/intake/feed.h \
	plugins/intake/intake.c plugins/intake/intake.h \
	plugins/intake/intake_private.h \
	plugins/intake/loop.c \
	plugins/intake/port.c plugins/intake/port.h \
	plugins/intake/tap.c plugins/intake/tap.h \
	plugins/intake/taps.c plugins/intake/taps.h

plugin_sources = \
	plugins/capture/capture.c plugins/capture/capture.h \
	plugins/capture/crew.c plugins/capture/crew.h \
	plugins/capture/interface.c plugins/capture/interface.h \
	plugins/preprocessor/driver.c plugins/preprocessor/driver.h \
	plugins/preprocessor/pipeline.c plugins/preprocessor/pipeline.h \
	plugins/preprocessor/playback.c plugins/preprocessor/playback.h \
	plugins/preprocessor/preprocessor.c plugins/preprocessor/preprocessor.h \
	plugins/preprocessor/ring.c plugins/preprocessor/ring.h \
	plugins/preprocessor/waker.c plugins/preprocessor/waker.h \
	plugins/suricata/annotate.c plugins/suricata/annotate.h \
	plugins/suricata/api.h \
	plugins/suricata/artefacts.c plugins/suricata/artefacts.h \
	plugins/suricata/build.c plugins/suricata/build.h \
	plugins/suricata/commands.c plugins/suricata/commands.h \
	plugins/suricata/compat/htp/htp_rs.h \
	plugins/suricata/convert.c plugins/suricata/convert.h \
	plugins/suricata/counters.c plugins/suricata/counters.h \
	plugins/suricata/dry_run.c plugins/suricata/dry_run.h \
	plugins/suricata/events.c plugins/suricata/events.h \
	plugins/suricata/expiry.c plugins/suricata/expiry.h \
	plugins/suricata/flow_state.c plugins/suricata/flow_state.h \
	plugins/suricata/flush.c plugins/suricata/flush.h \
	plugins/suricata/hold.c plugins/suricata/hold.h \
	plugins/suricata/imports.h \
	plugins/suricata/memcaps.c plugins/suricata/memcaps.h \
	plugins/suricata/mend.c plugins/suricata/mend.h \
	plugins/suricata/packet_log.c plugins/suricata/packet_log.h \
	plugins/suricata/parcel.h \
	plugins/suricata/plugin.c plugins/suricata/plugin.h \
	plugins/suricata/rule_kinds.c plugins/suricata/rule_kinds.h \
	plugins/suricata/ruleset.c plugins/suricata/ruleset.h \
	plugins/suricata/settings.c plugins/suricata/settings.h \
	plugins/suricata/transactions.h \
	plugins/suricata/veto.c plugins/suricata/veto.h \
	plugins/suricata/worker.c plugins/suricata/worker.h \
	plugins/suricata/worth.c plugins/suricata/worth.h

plugindir = $(libdir)/suricata
plugin_LTLIBRARIES = spillway.la
spillway_la_SOURCES = $(core_sources) $(intake_sources) $(plugin_sources)
spillway_la_CPPFLAGS = $(AM_CPPFLAGS) $(SURICATA_CPPFLAGS) $(JANSSON_CFLAGS) \
	-idirafter $(srcdir)/plugins/suricata/compat -DOS_LINUX \
	-D__SCFILENAME__='"spillway"'
spillway_la_LDFLAGS = -module -avoid-version -shared
spillway_la_LIBADD = $(CORE_LIBS) $(JANSSON_LIBS) -lm

bin_PROGRAMS = spillway-relay
spillway_relay_SOURCES = $(core_sources) $(intake_sources) \
	plugins/relay/arguments.c plugins/relay/arguments.h \
	plugins/relay/relay.c \
	plugins/relay/report.c plugins/relay/report.h \
	plugins/relay/stream.c plugins/relay/stream.h
spillway_relay_LDADD = $(CORE_LIBS) -lm

# The kernel filter is compiled for eBPF, and goes into both programs as a list of bytes.
EXTRA_DIST = plugins/intake/drop.bpf.c
BUILT_SOURCES = drop.bpf.inc
CLEANFILES = drop.bpf.o drop.bpf.inc
bpf_flags = -target bpf -O2 -g -Wall -Wextra $(WERROR) -I$(srcdir)/plugins $(CORE_CFLAGS) \
	-idirafter /usr/include/$(MULTIARCH)

drop.bpf.inc: $(srcdir)/plugins/intake/drop.bpf.c $(srcdir)/plugins/intake/drop_table.h
	$(AM_V_GEN)$(CLANG) $(bpf_flags) -c $(srcdir)/plugins/intake/drop.bpf.c -o drop.bpf.o
	$(AM_V_at)od -An -v -tu1 drop.bpf.o | sed 's/[0-9][0-9]*/&,/g' >$@

# Suricata loads every file in a plugin folder whose name has ".so" in it, and needs no other.
install-data-hook:
	rm -f $(DESTDIR)$(plugindir)/spillway.la

uninstall-local:
	rm -f $(DESTDIR)$(plugindir)/spillway.so

# For clang-tidy.
print-flags:
	@echo -std=c11 -DHAVE_CONFIG_H -I$(abs_builddir) $(spillway_la_CPPFLAGS)
print-bpf-flags:
	@echo $(bpf_flags)
.PHONY: print-flags print-bpf-flags

include qa/bench/Makefile.inc
include qa/fuzz/Makefile.inc
include qa/unit/Makefile.inc
include dist.am
