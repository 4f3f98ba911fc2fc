# `make test-portable` builds the commands that only read profiles for a big-endian and a 32-bit machine, and
# compares their reports with this machine's.

# ktally-analysis has these commands, and the files of cli/ that are neither a command nor a part of sampling.
ANALYSIS_COMMANDS = main report merge diff annotate
ANALYSIS_HELPERS := $(shell grep -LE '^COMMAND|"(loader|maps)/|"cli/(run|measure_options|sampling)\.h"' $(CLI_SOURCES))

$(BUILD)/cli/analysis.a: $(ANALYSIS_HELPERS:%.c=$(BUILD)/%.o)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/ktally-analysis: $(ANALYSIS_COMMANDS:%=$(BUILD)/cli/%.o) $(BUILD)/cli/analysis.a $(BUILD)/libktally.a
	$(LINK) -o $@ $^ $(LIBS)

PORTABLE_ARCHES = s390x i386
PORTABLE_TEST = $(BUILD)/tests/portable/same_reports_test
linker_for_s390x = --ld-path=/usr/bin/s390x-linux-gnu-ld
linker_for_i386 = -fuse-ld=lld
target_for_s390x = s390x-linux-gnu
target_for_i386 = i686-linux-gnu

$(PORTABLE_TEST): %: %.o $(TEST_ARCHIVES)
	$(LINK_TEST)

shared-programs: $(PORTABLE_TEST)

.PHONY: test-portable
test-portable:
	@scripts/install-packages build test portable
	+@$(SUBMAKE) $(PARALLEL) --silent $(PORTABLE_ARCHES:%=portable-on-%)
	@scripts/count-tests $(PORTABLE_ARCHES:%=$(TEST_LOGS)/portable-%.log)

portable-on-%: $(BUILD)/ktally $(PORTABLE_TEST) $(BUILD)/tests/workloads/split
	+@sysroot=$$(tests/vm/fetch $* sysroot) && \
	$(SUBMAKE) BUILD=$(BUILD)/$* LIBRARY_FOLDERS='$(PORTABLE_FOLDERS)' BPF_SOURCES= CFLAGS=-O1 AR=llvm-ar \
		CC="$(CLANG) --target=$(target_for_$*) $(linker_for_$*) -Qunused-arguments --sysroot=$$sysroot" \
		$(BUILD)/$*/ktally-analysis && \
	export OTHER_ARCH=$* OTHER_ROOT=$$sysroot && $(call run_tests,portable-$*,$(PORTABLE_TEST))
