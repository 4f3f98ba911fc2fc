GUEST_DATA += docs/one-liners.md

# Its addresses differ from its file offsets.
HOST_FIXTURES += $(BUILD)/tests/workloads/libprobes.so.1
$(BUILD)/tests/workloads/libprobes.so.1: tests/workloads/probes/library.c tests/workloads/probes/versions.map
	@mkdir -p $(@D)
	$(WORKLOAD_CC) -fPIC -c -o $@.1.o $<
	$(WORKLOAD_CC) -fPIC -DHALF=2 -c -o $@.2.o $<
	$(WORKLOAD_CC) -shared -Wl,-Ttext-segment=0x200000,--version-script=$(word 2,$^) -o $@ $@.1.o $@.2.o
	$(RM) $@.1.o $@.2.o
