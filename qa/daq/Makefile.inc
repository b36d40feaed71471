# A program in Snort's place, and the module for it, both under the sanitizers.

EXTRA_PROGRAMS += daq-consumer
daq_consumer_SOURCES = qa/daq/consumer.c
daq_consumer_CPPFLAGS = $(daq_spillway_la_CPPFLAGS)
daq_consumer_CFLAGS = $(common_cflags) $(ASAN_FLAGS)
daq_libraries = $(DAQ_PREFIX)/lib/$(MULTIARCH)
daq_consumer_LDFLAGS = -L$(daq_libraries) -Wl,-rpath,$(daq_libraries)
daq_consumer_LDADD = -ldaq

EXTRA_LIBRARIES = qa/daq/libasan_daq.a
qa_daq_libasan_daq_a_SOURCES = $(daq_sources) $(status_sources)
qa_daq_libasan_daq_a_CPPFLAGS = $(daq_spillway_la_CPPFLAGS)
qa_daq_libasan_daq_a_CFLAGS = $(asan_cflags)
CLEANFILES += daq-consumer sanitized/daq_spillway.so qa/daq/libasan_daq.a

sanitized/daq_spillway.so: qa/daq/libasan_daq.a qa/unit/libasan_core.a
	$(AM_V_at)$(MKDIR_P) sanitized
	$(AM_V_CCLD)$(CC) -shared $(ASAN_FLAGS) -o $@ -Wl,--whole-archive qa/daq/libasan_daq.a \
		-Wl,--no-whole-archive qa/unit/libasan_core.a $(libcore_la_LIBADD)
