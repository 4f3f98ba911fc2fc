LIBRARY_FOLDERS += fleet

$(BUILD)/bench/programs/simulated-hosts: bench/programs/simulated-hosts.c $(BUILD)/libktally.a
	@mkdir -p $(@D)
	$(WORKLOAD_CC) -MMD -MP -MF $@.d -o $@ $< $(BUILD)/libktally.a -Wl,--as-needed $(LIBS)
