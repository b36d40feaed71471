# The core's tests, which `make check` builds under sanitizers and runs.

unit_support = \
	qa/unit/faults.c qa/unit/faults.h \
	qa/unit/packets.c qa/unit/packets.h \
	qa/unit/plant.c qa/unit/plant.h \
	qa/unit/rig.c qa/unit/rig.h \
	qa/unit/scratch.c qa/unit/scratch.h \
	qa/unit/unit.h

# The calls that faults.c stands in front of. Fortified or 64-bit variants would bypass it.
unit_wraps = -Wl,--wrap=openat,--wrap=pwrite,--wrap=pread,--wrap=fallocate,--wrap=unlinkat \
	-Wl,--wrap=fstatvfs,--wrap=ftruncate,--wrap=fdatasync
unit_cflags = $(common_cflags) $(CMOCKA_CFLAGS) -U_FORTIFY_SOURCE
asan_cflags = $(unit_cflags) $(ASAN_FLAGS) -fPIC
tsan_cflags = $(unit_cflags) $(TSAN_FLAGS)
asan_libs = qa/unit/libasan_core.a $(CORE_LIBS) $(CMOCKA_LIBS) -lm
tsan_libs = qa/unit/libtsan_core.a $(CORE_LIBS) $(CMOCKA_LIBS) -lm

check_LIBRARIES = qa/unit/libasan_core.a qa/unit/libtsan_core.a
qa_unit_libasan_core_a_SOURCES = $(core_sources) $(afpacket_sources) $(unit_support)
qa_unit_libasan_core_a_CFLAGS = $(asan_cflags)
qa_unit_libtsan_core_a_SOURCES = $(core_sources) $(afpacket_sources) $(unit_support)
qa_unit_libtsan_core_a_CFLAGS = $(tsan_cflags)

# The whole plugin under the sanitizers, which tests load into a real Suricata.
check_LIBRARIES += qa/unit/libasan_plugin.a
qa_unit_libasan_plugin_a_SOURCES = $(plugin_sources) $(status_sources)
qa_unit_libasan_plugin_a_CPPFLAGS = $(spillway_la_CPPFLAGS)
# Suricata points its header types at frames as they lie.
qa_unit_libasan_plugin_a_CFLAGS = $(asan_cflags) -fno-sanitize=alignment
check_DATA = sanitized.so
CLEANFILES += sanitized.so

sanitized.so: qa/unit/libasan_plugin.a qa/unit/libasan_core.a
	$(AM_V_CCLD)$(CC) -shared $(ASAN_FLAGS) -o $@ -Wl,--whole-archive qa/unit/libasan_plugin.a \
		-Wl,--no-whole-archive qa/unit/libasan_core.a $(libcore_la_LIBADD) $(YAML_LIBS)

check_PROGRAMS =
TESTS = $(check_PROGRAMS)

check_PROGRAMS += qa/unit/parse_test
qa_unit_parse_test_CFLAGS = $(asan_cflags)
qa_unit_parse_test_LDFLAGS = $(unit_wraps)
qa_unit_parse_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/flow_test
qa_unit_flow_test_CFLAGS = $(asan_cflags)
qa_unit_flow_test_LDFLAGS = $(unit_wraps)
qa_unit_flow_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/datagram_test
qa_unit_datagram_test_CFLAGS = $(asan_cflags)
qa_unit_datagram_test_LDFLAGS = $(unit_wraps)
qa_unit_datagram_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/reload_test
qa_unit_reload_test_CFLAGS = $(asan_cflags)
qa_unit_reload_test_LDFLAGS = $(unit_wraps)
qa_unit_reload_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/bloom_test
qa_unit_bloom_test_CFLAGS = $(asan_cflags)
qa_unit_bloom_test_LDFLAGS = $(unit_wraps)
qa_unit_bloom_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/books_test
qa_unit_books_test_CFLAGS = $(tsan_cflags)
qa_unit_books_test_LDFLAGS = $(unit_wraps)
qa_unit_books_test_LDADD = $(tsan_libs)

check_PROGRAMS += qa/unit/gate_test
qa_unit_gate_test_CFLAGS = $(asan_cflags)
qa_unit_gate_test_LDFLAGS = $(unit_wraps)
qa_unit_gate_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/overload_test
qa_unit_overload_test_CFLAGS = $(asan_cflags)
qa_unit_overload_test_LDFLAGS = $(unit_wraps)
qa_unit_overload_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/flood_test
qa_unit_flood_test_CFLAGS = $(asan_cflags)
qa_unit_flood_test_LDFLAGS = $(unit_wraps)
qa_unit_flood_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/model_test
qa_unit_model_test_CFLAGS = $(tsan_cflags)
qa_unit_model_test_LDFLAGS = $(unit_wraps)
qa_unit_model_test_LDADD = $(tsan_libs)

check_PROGRAMS += qa/unit/fault_test
qa_unit_fault_test_CFLAGS = $(asan_cflags)
qa_unit_fault_test_LDFLAGS = $(unit_wraps)
qa_unit_fault_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/folder_test
qa_unit_folder_test_CFLAGS = $(asan_cflags)
qa_unit_folder_test_LDFLAGS = $(unit_wraps)
qa_unit_folder_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/control_test
qa_unit_control_test_CFLAGS = $(asan_cflags)
qa_unit_control_test_LDFLAGS = $(unit_wraps)
qa_unit_control_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/signals_test
qa_unit_signals_test_SOURCES = qa/unit/signals_test.c plugins/suricata/preprocessor/ring_lag.c
qa_unit_signals_test_CFLAGS = $(asan_cflags)
qa_unit_signals_test_LDFLAGS = $(unit_wraps)
qa_unit_signals_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/busy_period_test
qa_unit_busy_period_test_SOURCES = qa/unit/busy_period_test.c \
	plugins/suricata/preprocessor/busy_period.c
qa_unit_busy_period_test_CFLAGS = $(asan_cflags)
qa_unit_busy_period_test_LDFLAGS = $(unit_wraps)
qa_unit_busy_period_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/offload_test
qa_unit_offload_test_CFLAGS = $(asan_cflags)
qa_unit_offload_test_LDFLAGS = $(unit_wraps)
qa_unit_offload_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/locality_test
qa_unit_locality_test_CFLAGS = $(asan_cflags)
qa_unit_locality_test_LDFLAGS = $(unit_wraps)
qa_unit_locality_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/balance_test
qa_unit_balance_test_CFLAGS = $(tsan_cflags)
qa_unit_balance_test_LDFLAGS = $(unit_wraps)
qa_unit_balance_test_LDADD = $(tsan_libs)

check_PROGRAMS += qa/unit/balancer_test
qa_unit_balancer_test_CFLAGS = $(asan_cflags)
qa_unit_balancer_test_LDFLAGS = $(unit_wraps)
qa_unit_balancer_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/channel_test
qa_unit_channel_test_CFLAGS = $(tsan_cflags)
qa_unit_channel_test_LDFLAGS = $(unit_wraps)
qa_unit_channel_test_LDADD = $(tsan_libs)

check_PROGRAMS += qa/unit/orders_test
qa_unit_orders_test_CFLAGS = $(asan_cflags)
qa_unit_orders_test_LDFLAGS = $(unit_wraps)
qa_unit_orders_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/backlog_test
qa_unit_backlog_test_CFLAGS = $(tsan_cflags)
qa_unit_backlog_test_LDFLAGS = $(unit_wraps)
qa_unit_backlog_test_LDADD = $(tsan_libs)

check_PROGRAMS += qa/unit/search_test
qa_unit_search_test_CFLAGS = $(tsan_cflags)
qa_unit_search_test_LDFLAGS = $(unit_wraps)
qa_unit_search_test_LDADD = $(tsan_libs)

check_PROGRAMS += qa/unit/suspect_test
qa_unit_suspect_test_CFLAGS = $(asan_cflags)
qa_unit_suspect_test_LDFLAGS = $(unit_wraps)
qa_unit_suspect_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/shipping_test
qa_unit_shipping_test_CFLAGS = $(asan_cflags)
qa_unit_shipping_test_LDFLAGS = $(unit_wraps)
qa_unit_shipping_test_LDADD = $(asan_libs)

check_PROGRAMS += qa/unit/archive_test
qa_unit_archive_test_CFLAGS = $(tsan_cflags)
qa_unit_archive_test_LDFLAGS = $(unit_wraps)
qa_unit_archive_test_LDADD = $(tsan_libs)
