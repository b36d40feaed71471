# The benchmarks in C, built as the product is. scripts/bench builds and runs them.
EXTRA_PROGRAMS = gate_rate spool_rate
CLEANFILES += $(EXTRA_PROGRAMS)

gate_rate_SOURCES = qa/bench/gate_rate.c qa/bench/idle_host.h
gate_rate_LDADD = libcore.la

spool_rate_SOURCES = qa/bench/spool_rate.c qa/bench/idle_host.h
spool_rate_LDADD = libcore.la
