# `make test-vm` and `make vm`, which run tests and commands on other kernels, in guests under QEMU.
# docs/testing.md describes the guests.
LONG_GUESTS = x86-6.1 arm64 x86-6.12
COUNTED_GUESTS = $(LONG_GUESTS) arm64-6.12 arm64-no-pmu
REAL_TIME_GUESTS = x86-smp x86-8-cpus
GUESTS = $(COUNTED_GUESTS) $(REAL_TIME_GUESTS)
GUEST = x86-6.1
guest_arch = $(if $(filter arm64%,$1),aarch64,x86_64)
debian_arch = $(if $(filter aarch64,$1),arm64,amd64)

# $(call make_for,ARCH) runs make for that architecture. For any but this machine's, clang cross-compiles.
make_for = $(SUBMAKE) $(if $(filter-out $(ARCH),$1),$(call cross_settings,$1))
cross_settings = BUILD=$(BUILD)/$1 ARCH=$1 TEST_LOGS=$(TEST_LOGS) AR=llvm-ar OBJCOPY=llvm-objcopy \
	STRIP=llvm-strip CC="$(CLANG) --target=$1-linux-gnu -fuse-ld=lld -Qunused-arguments \
	--sysroot=$$(tests/vm/fetch $(call debian_arch,$1) sysroot)"

# A guest with a TESTS_IN_ list runs only those programs. The others run the live and guest tests that suit one CPU.
SMP_TESTS = $(filter $(BUILD)/tests/live/smp_% $(BUILD)/tests/guest/smp_%,$(TEST_PROGRAMS))
TESTS_IN_x86-smp = $(SMP_TESTS)
TESTS_IN_x86-8-cpus = $(BUILD)/tests/guest/many_cpus_test
TESTS_IN_arm64-6.12 = $(BUILD)/tests/guest/stat_test
TESTS_IN_arm64-no-pmu = $(BUILD)/tests/guest/default_event_test
ONE_CPU_TESTS = $(filter-out $(SMP_TESTS) $(TESTS_IN_x86-8-cpus),$(LIVE_TESTS) $(GUEST_TESTS))
tests_in = $(or $(TESTS_IN_$1),$(ONE_CPU_TESTS))

# What these programs test is the same code on every processor. They meet Linux 6.1 in the arm64 guest, and x86-64 in
# the x86-6.12 guest and on the host.
PROCESSOR_BLIND_TESTS = $(patsubst %,$(BUILD)/tests/%_test,guest/agent $(addprefix live/,agent agent_confined \
	bad_input ending jit keys moved_code saved_profile targets where whole_runs))
TESTS_IN_x86-6.1 = $(filter-out $(PROCESSOR_BLIND_TESTS),$(ONE_CPU_TESTS))

# These files are packed into every guest. GUEST_DATA lists the files of the repository that tests read there.
GUEST_DATA = docs/one-liners.md tests/workloads/python/scenes.py
GUEST_FILES = $(BUILD)/ktally $(WORKLOADS) $(FIXTURES) $(GUEST_DATA) scripts/run-tests

# $(call boot_tests,GUEST,PROGRAMS) runs test programs in a guest. A guest that ends badly counts as a failure.
boot_tests = mkdir -p $(TEST_LOGS) && { \
	tests/vm/boot $1 $(BUILD) "ONLY='$(ONLY)' scripts/run-tests $(2:$(BUILD)/%=build/%)" $(GUEST_FILES) $2 2>&1 || \
	printf '[ PROGRAM  ] guest\n[ EXIT     ] 1\n'; }

.PHONY: test-vm test-counted-guests test-real-time-guests live-in-guest vm guest-programs guest-command guest-test

test-vm:
	@scripts/install-packages build test vm
	+@$(SUBMAKE) $(PARALLEL) --silent build-for-x86_64 build-for-aarch64
	+@$(SUBMAKE) --silent test-real-time-guests
	+@$(SUBMAKE) --silent test-counted-guests
	@scripts/count-tests $(GUESTS:%=$(TEST_LOGS)/%.log)

# These two leave logs, which their callers count. The guests whose clocks count instructions run all at once, so
# that none is left to run alone.
test-real-time-guests:
	+@$(SUBMAKE) $(PARALLEL) --silent $(REAL_TIME_GUESTS:%=run-guest-%)

test-counted-guests:
	+@$(SUBMAKE) -j$(words $(COUNTED_GUESTS)) --silent $(COUNTED_GUESTS:%=run-guest-%)

shared-programs: $(filter-out build-for-$(ARCH),build-for-x86_64 build-for-aarch64) guest-programs \
	$(BUILD)/tests/vm/can_sample

# `make test` comes here when can_sample finds that this machine cannot load BPF.
live-in-guest:
	@echo "Running the live tests in a guest instead, and skipping those that need this machine's programs."
	@scripts/install-packages vm
	@$(call boot_tests,$(if $(filter aarch64,$(ARCH)),arm64,x86-6.12),$(filter-out $(SMP_TESTS),$(LIVE_TESTS))) | \
		tee $(TEST_LOGS)/live.log
	@printf '[ PROGRAM  ] %s\n[ RUN      ] all\n[  SKIPPED ] all\n[ EXIT     ] 0\n' $(HOST_TESTS) >> $(TEST_LOGS)/live.log

$(BUILD)/tests/vm/can_sample: $(BUILD)/tests/vm/can_sample.o
	$(LINK) -o $@ $^ -lbpf

# `make vm [GUEST=arm64]` runs CMD='ktally -- split', or the test program T=live/targets [ONLY='cgroup*'].
vm:
	$(if $(T)$(value CMD),,$(error give a shell command in CMD or a test program in T))
	+@$(call make_for,$(call guest_arch,$(GUEST))) $(if $(T),guest-test,guest-command)

build-for-%:
	+@$(call make_for,$*) guest-programs

.SECONDEXPANSION:
run-guest-%: build-for-$$(call guest_arch,$$*)
	+@$(call make_for,$(call guest_arch,$*)) guest-log-$*

# The targets below are made by the make that make_for starts, where BUILD and CC suit the guest.
guest-programs: $(BUILD)/ktally fixtures $(LIVE_TESTS) $(GUEST_TESTS)

guest-log-%:
	@echo "Testing in the $* guest"
	@$(call boot_tests,$*,$(call tests_in,$*)) > $(TEST_LOGS)/$*.log
	@flock $(TEST_LOGS) sed 's/^/$*: /' $(TEST_LOGS)/$*.log

guest-test: $(BUILD)/ktally fixtures $(ONE_TEST)
	@mkdir -p $(TEST_LOGS)
	@$(call boot_tests,$(GUEST),$(ONE_TEST)) | tee $(TEST_LOGS)/one-$(GUEST).log
	@scripts/count-tests $(TEST_LOGS)/one-$(GUEST).log

# CMD reaches the guest through the environment, unexpanded, so that it needs no second level of quoting.
unexport CMD
guest-command: export GUEST_COMMAND := $(value CMD)
guest-command: $(BUILD)/ktally fixtures
	@tests/vm/boot $(GUEST) $(BUILD) "$$GUEST_COMMAND" $(GUEST_FILES) $(WITH)
