# make test-faults [EACH=site|path|step] [ONLY='merge*'] [VERBOSE=1]. docs/hardening.md describes it.
FAULT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/faults/*_test.c))
FAULT_SETTINGS = env EACH=$(EACH) $(if $(VERBOSE),VERBOSE=1)

.PHONY: test-faults fault-programs
test-faults:
	@scripts/install-packages build test
	+@$(SUBMAKE) $(PARALLEL) --silent fault-programs
	@$(call run_and_count,faults,$(FAULT_TESTS),$(AS_ROOT) $(FAULT_SETTINGS))

fault-programs: $(FAULT_TESTS) $(BUILD)/tests/faults/shim.so $(BUILD)/ktally $(BUILD)/tests/workloads/act

$(FAULT_TESTS): %: %.o $(BUILD)/tests/faults/inject.o $(BUILD)/tests/faults/system_calls.o \
		$(BUILD)/tests/support.a $(BUILD)/libktally.a
	$(LINK) -o $@ $^ -lcmocka -lseccomp $(LIBS)

$(BUILD)/tests/faults/shim.so: tests/faults/shim.c tests/faults/ledger.h
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fno-builtin -shared -o $@ $<
