# The targets that install what they need, then build in a second make that can see it.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE = $(MAKE) --no-print-directory
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test

demo:
	@scripts/install-packages build
	+@$(SUBMAKE) $(PARALLEL) --silent all $(BUILD)/tests/workloads/split
	@echo "This workload spends 60%, 30% and 10% of its time in three functions:"
	$(AS_ROOT) $(BUILD)/ktally --by func -- $(BUILD)/tests/workloads/split 2000

test:
	@scripts/install-packages build test
	+@$(SUBMAKE) $(PARALLEL) --silent test-programs $(BUILD)/tests/vm/can_sample
	@$(call run_tests,unit,$(UNIT_TESTS))
	+@if $(AS_ROOT) $(BUILD)/tests/vm/can_sample; then $(SUBMAKE) live-on-host; else $(SUBMAKE) live-in-guest; fi
	@scripts/count-tests $(TEST_LOGS)/unit.log $(TEST_LOGS)/live.log $(TEST_LOGS)/host.log

.PHONY: live-on-host live-in-guest

live-on-host:
	@$(call run_tests,live,$(LIVE_TESTS),$(AS_ROOT))
	@$(call run_tests,host,$(HOST_TESTS),$(AS_ROOT))

live-in-guest:
	@echo "Running the live tests in a guest instead, and skipping those that need this machine's programs."
	@scripts/install-packages vm
	@$(call boot_tests,$(if $(filter aarch64,$(ARCH)),arm64,x86-6.12),$(filter-out $(SMP_TESTS),$(LIVE_TESTS))) | \
		tee $(TEST_LOGS)/live.log
	@printf '[ PROGRAM  ] %s\n[ RUN      ] all\n[  SKIPPED ] all\n[ EXIT     ] 0\n' $(HOST_TESTS) > $(TEST_LOGS)/host.log

$(BUILD)/tests/vm/can_sample: $(BUILD)/tests/vm/can_sample.o
	$(LINK) -o $@ $^ -lbpf
