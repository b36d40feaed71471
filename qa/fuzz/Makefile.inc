# The fuzzers, which scripts/fuzz builds and runs. They need clang, whatever builds the rest.
fuzzers = frame_fuzz spool_fuzz
CLEANFILES += $(fuzzers)

frame_fuzz: qa/fuzz/frame_fuzz.c
spool_fuzz: qa/fuzz/spool_fuzz.c
$(fuzzers): $(core_sources) qa/fuzz/fuzz.h
	$(AM_V_CCLD)$(CLANG) -std=c11 -g -O1 -pthread -Wall -Wextra $(WERROR) $(AM_CPPFLAGS) \
		-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -o $@ \
		$(srcdir)/qa/fuzz/$@.c $(filter %.c,$(core_sources:%=$(srcdir)/%)) $(CORE_LIBS) -lm
