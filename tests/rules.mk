# Builds the test programs, and runs them on this machine. Each file tests/KIND/NAME_test.c becomes a program.
# docs/testing.md describes the kinds and the targets.
test_programs = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/$1/*_test.c))
UNIT_TESTS = $(call test_programs,unit)
LIVE_TESTS = $(call test_programs,live)
HOST_TESTS = $(call test_programs,host)
GUEST_TESTS = $(call test_programs,guest)
TEST_PROGRAMS = $(UNIT_TESTS) $(LIVE_TESTS) $(HOST_TESTS) $(GUEST_TESTS)
TEST_SUPPORT_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
TEST_LOGS = $(BUILD)/test-logs

$(BUILD)/tests/support.a: $(TEST_SUPPORT_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

# A test program links its own objects with TEST_ARCHIVES, and with any libraries in TEST_LIBS.
TEST_ARCHIVES = $(BUILD)/tests/support.a $(BUILD)/libktally.a
LINK_TEST = $(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) -lcmocka $(TEST_LIBS) $(LIBS)

$(TEST_PROGRAMS): %: %.o $(TEST_ARCHIVES)
	$(LINK_TEST)

$(BUILD)/tests/unit/code_decode_test: TEST_LIBS = -lcapstone

# The compiler does not report the files that EMBED_TEXT reads, so they are named here.
$(BUILD)/tests/host/other_programs_test.o: tests/host/flame_graph_visit.js

.PHONY: test test-programs live-on-host test-unit test-live test-host test-one
test-programs: $(BUILD)/ktally host-fixtures $(UNIT_TESTS) $(LIVE_TESTS) $(HOST_TESTS)

# .ci/run builds these first, because steps that then run at the same time need them. Other files add to them.
.PHONY: shared-programs
shared-programs: test-programs fault-programs fuzz-seeds

# Test programs run side by side, one more than there are CPUs, because many of them wait. The longest start first.
TEST_JOBS := $(shell echo $$(($$(nproc) < 4 ? $$(nproc) + 1 : 4)))
SLOW_TESTS = $(patsubst %,$(BUILD)/tests/%_test,host/package host/agent_http host/dead_mount host/node host/html \
	host/ruby host/large_names host/java host/agent_budget host/php live/one_liners)
slow_first = $(filter $1,$(SLOW_TESTS)) $(filter-out $(SLOW_TESTS),$1)

# These run by themselves. They time the scheduler, count a whole CPU, or select tasks by a name that others use too.
LONE_TESTS = $(patsubst %,$(BUILD)/tests/%_test,live/waits live/stat live/stat_missed_switch host/service)

# $(call run_tests,LOG NAME,PROGRAMS[,COMMAND PREFIX]) runs test programs and keeps their output in a log.
# run_and_count takes the same arguments, and also prints the closing count and fails if a test failed.
run_tests = mkdir -p $(TEST_LOGS) && $3 env ONLY='$(ONLY)' JOBS=$(TEST_JOBS) ALONE='$(LONE_TESTS)' \
	scripts/run-tests $(call slow_first,$2) | tee $(TEST_LOGS)/$1.log
run_and_count = $(call run_tests,$1,$2,$3) && scripts/count-tests $(TEST_LOGS)/$1.log

# Where this machine cannot load BPF, the live tests run in a guest (live-in-guest, in tests/vm/rules.mk).
test:
	@scripts/install-packages build test
	+@$(SUBMAKE) $(PARALLEL) --silent test-programs $(BUILD)/tests/vm/can_sample
	@$(call run_tests,unit,$(UNIT_TESTS))
	+@if $(AS_ROOT) $(BUILD)/tests/vm/can_sample; then $(SUBMAKE) live-on-host; else $(SUBMAKE) live-in-guest; fi
	@scripts/count-tests $(TEST_LOGS)/unit.log $(TEST_LOGS)/live.log

live-on-host:
	@$(call run_tests,live,$(LIVE_TESTS) $(HOST_TESTS),$(AS_ROOT))

test-unit: $(UNIT_TESTS) $(BUILD)/ktally host-fixtures
	@$(call run_and_count,unit,$(UNIT_TESTS))

test-live: $(LIVE_TESTS) $(BUILD)/ktally host-fixtures
	@$(call run_and_count,live,$(LIVE_TESTS),$(AS_ROOT))

test-host: $(HOST_TESTS) $(BUILD)/ktally host-fixtures
	@$(call run_and_count,host,$(HOST_TESTS),$(AS_ROOT))

# `make test-one T=live/targets [ONLY='cgroup*']` runs one program. All but the unit tests need root.
ONE_TEST = $(BUILD)/tests/$(T:_test=)_test
ONE_NEEDS_ROOT = $(filter-out unit/%,$(T))
test-one: $(if $(T),$(ONE_TEST)) $(BUILD)/ktally host-fixtures
	$(if $(T),,$(error name a test program, as in: make test-one T=unit/parse))
	@$(call run_and_count,one,$(ONE_TEST),$(if $(ONE_NEEDS_ROOT),$(AS_ROOT)))

# $(call make_with,FOLDER,OPTIONS) runs make for a build with other compiler options. The workloads ignore those, so
# it gets a link to the ones of this build.
make_with = mkdir -p $(BUILD)/$1/tests && $(RM) -r $(BUILD)/$1/tests/workloads && \
	ln -s ../../tests/workloads $(BUILD)/$1/tests && \
	$(SUBMAKE) $(PARALLEL) --silent BUILD=$(BUILD)/$1 TEST_LOGS=$(TEST_LOGS) CFLAGS='-O1 -g $2'

# `make test-sanitized` runs the unit and live tests again, with ktally and the tests built under the sanitizers.
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: test-sanitized sanitized-run
test-sanitized:
	+@$(SUBMAKE) $(PARALLEL) --silent host-fixtures
	+@$(call make_with,sanitize,$(SANITIZERS)) sanitized-run

sanitized-run: $(BUILD)/ktally $(UNIT_TESTS) $(LIVE_TESTS)
	@$(call run_and_count,sanitized,$(UNIT_TESTS) $(LIVE_TESTS),$(AS_ROOT))

# `make test-races` runs, under ThreadSanitizer, the tests in which the collector, the slow calls, the agent and its
# servers work together. A race ends ktally with a status that fails the test. The sanitizer needs a fixed layout
# of memory.
THREADED_TESTS = $(patsubst %,$(BUILD)/tests/%_test,live/agent live/ending live/jit live/python host/large_names \
	live/stacks live/trace host/agent_http host/dead_mount host/fleet_agents host/lost_records)
WATCH_FOR_RACES = env TSAN_OPTIONS=halt_on_error=1 setarch --addr-no-randomize

.PHONY: test-races races-run
test-races:
	+@$(SUBMAKE) $(PARALLEL) --silent host-fixtures
	+@$(call make_with,races,-fsanitize=thread) races-run

races-run: $(BUILD)/ktally $(THREADED_TESTS)
	@$(call run_and_count,races,$(THREADED_TESTS),$(AS_ROOT) $(WATCH_FOR_RACES))

# Under a sanitizer, ktally keeps up with the bursts in this program only if it has the CPUs to itself.
sanitized-run races-run: LONE_TESTS += $(BUILD)/tests/live/trace_test
