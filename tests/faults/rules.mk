# `make test-faults [EACH=site|path|step] [ONLY='merge*'] [VERBOSE=1]` builds and runs the tests that make
# ktally's allocations and system calls fail in turn. docs/hardening.md describes them.
FAULT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/faults/*_test.c))
FAULT_SETTINGS = env EACH=$(EACH) $(if $(VERBOSE),VERBOSE=1)

.PHONY: test-faults fault-programs
test-faults:
	@scripts/install-packages build test
	+@$(SUBMAKE) $(PARALLEL) --silent fault-programs
	@$(call run_and_count,faults,$(FAULT_TESTS),$(AS_ROOT) $(FAULT_SETTINGS))

FAULT_HARNESS = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/faults/*.c)))
FAULT_WORKLOADS = $(addprefix $(BUILD)/tests/workloads/,act valued probes/marked stacks/far_apart stacks/generated) \
	$(BUILD)/tests/faults/scenarios/Shop.class

fault-programs: $(FAULT_TESTS) $(BUILD)/tests/faults/shim.so $(BUILD)/ktally $(FAULT_WORKLOADS)

$(BUILD)/tests/faults/sampling_test: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/faults/scenarios/*.c))
$(FAULT_TESTS): %: %.o $(FAULT_HARNESS) $(TEST_ARCHIVES)
	$(LINK_TEST)

SHIM_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/faults/shim/*.c))
$(SHIM_OBJECTS): private COMPILE += -fPIC -fno-builtin
$(BUILD)/tests/faults/shim.so: $(SHIM_OBJECTS)
	$(LINK) -shared -o $@ $^

$(BUILD)/tests/faults/scenarios/Shop.class: tests/faults/scenarios/Shop.java
	@mkdir -p $(@D)
	javac --release 11 -Xlint:all $(if $(filter 1,$(WERROR)),-Werror) -d $(@D) $<
