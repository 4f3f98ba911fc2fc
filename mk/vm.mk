# Tests on other kernels, under QEMU. docs/testing.md describes the guests.
GUESTS = x86-6.1 arm64 x86-6.12 arm64-6.12 arm64-no-pmu x86-smp x86-8-cpus
GUEST = x86-6.1
guest_arch = $(if $(filter arm64%,$1),aarch64,x86_64)
debian_arch = $(if $(filter aarch64,$1),arm64,amd64)

# $(call make_for,ARCH) runs make for that architecture: as it is for this machine's, else with clang.
make_for = $(SUBMAKE) $(if $(filter-out $(ARCH),$1),$(call cross_settings,$1))
cross_settings = BUILD=$(BUILD)/$1 ARCH=$1 TEST_LOGS=$(TEST_LOGS) AR=llvm-ar OBJCOPY=llvm-objcopy \
	STRIP=llvm-strip CC="$(CLANG) --target=$1-linux-gnu -fuse-ld=lld -Qunused-arguments \
	--sysroot=$$(tests/vm/fetch $(call debian_arch,$1) sysroot)"

# Four guests boot only for the tests that need them.
SMP_TESTS = $(filter $(BUILD)/tests/live/smp_% $(BUILD)/tests/guest/smp_%,$(TEST_PROGRAMS))
TESTS_IN_x86-smp = $(SMP_TESTS)
TESTS_IN_x86-8-cpus = $(BUILD)/tests/guest/many_cpus_test
TESTS_IN_arm64-6.12 = $(BUILD)/tests/guest/stat_test
TESTS_IN_arm64-no-pmu = $(BUILD)/tests/guest/default_event_test
tests_in = $(or $(TESTS_IN_$1),$(filter-out $(SMP_TESTS) $(TESTS_IN_x86-8-cpus),$(LIVE_TESTS) $(GUEST_TESTS)))
GUEST_FILES = $(BUILD)/ktally $(WORKLOADS) $(FIXTURES) $(GUEST_DATA) scripts/run-tests

# $(call boot_tests,GUEST,PROGRAMS). A guest that ends badly counts as a failed program.
boot_tests = mkdir -p $(TEST_LOGS) && { \
	tests/vm/boot $1 $(BUILD) "ONLY='$(ONLY)' scripts/run-tests $(2:$(BUILD)/%=build/%)" $(GUEST_FILES) $2 2>&1 || \
	printf '[ PROGRAM  ] guest\n[ EXIT     ] 1\n'; }

.PHONY: test-vm run-guests vm guest-programs guest-command guest-test

test-vm:
	@scripts/install-packages build test vm
	+@$(SUBMAKE) $(PARALLEL) --silent run-guests
	@scripts/count-tests $(GUESTS:%=$(TEST_LOGS)/%.log)

run-guests: $(GUESTS:%=run-guest-%)

# make vm [GUEST=arm64] CMD='ktally -- split', or T=live/targets [ONLY='cgroup*']
vm:
	$(if $(T)$(value CMD),,$(error give a shell command in CMD or a test program in T))
	+@$(call make_for,$(call guest_arch,$(GUEST))) $(if $(T),guest-test,guest-command)

build-for-%:
	+@$(call make_for,$*) guest-programs

.SECONDEXPANSION:
run-guest-%: build-for-$$(call guest_arch,$$*)
	+@$(call make_for,$(call guest_arch,$*)) guest-log-$*

# The rest runs in the make for the guest's architecture.
guest-programs: $(BUILD)/ktally fixtures $(LIVE_TESTS) $(GUEST_TESTS)

guest-log-%:
	@echo "Testing in the $* guest"
	@$(call boot_tests,$*,$(call tests_in,$*)) > $(TEST_LOGS)/$*.log
	@flock $(TEST_LOGS) sed 's/^/$*: /' $(TEST_LOGS)/$*.log

guest-test: $(BUILD)/ktally fixtures $$(ONE_TEST)
	@mkdir -p $(TEST_LOGS)
	@$(call boot_tests,$(GUEST),$(ONE_TEST)) | tee $(TEST_LOGS)/one-$(GUEST).log
	@scripts/count-tests $(TEST_LOGS)/one-$(GUEST).log

# Through the environment and unexpanded, so that the command needs no second level of quoting.
unexport CMD
guest-command: export GUEST_COMMAND := $(value CMD)
guest-command: $(BUILD)/ktally fixtures
	@tests/vm/boot $(GUEST) $(BUILD) "$$GUEST_COMMAND" $(GUEST_FILES) $(WITH)
