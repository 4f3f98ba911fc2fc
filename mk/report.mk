# What profile/ and report/ need beyond their C sources.
PROTOC_C ?= protoc-c
PPROF_CODE = $(BUILD)/generated/profile/pprof.pb-c
LIBRARY_OBJECTS += $(PPROF_CODE).o
GENERATED += $(PPROF_CODE).h
LIBS += -lprotobuf-c

$(PPROF_CODE).c $(PPROF_CODE).h &: profile/pprof.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --c_out=$(BUILD)/generated $<

$(PPROF_CODE).o: $(PPROF_CODE).c
	$(COMPILE) -c -o $@ $<

$(patsubst %.c,$(BUILD)/%.o,$(wildcard profile/pprof*.c)): $(PPROF_CODE).h

$(BUILD)/report/flame_graph.o: report/flame_graph.css report/flame_graph.js
$(BUILD)/tests/host/other_programs_test.o: tests/host/flame_graph_visit.js

# The scripts that reports carry. Only Debian's own Node.js looks for Debian's modules unasked.
DEBIAN_MODULES = NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs
PAGE_SCRIPTS = $(wildcard report/*.js tests/host/*.js)
lint: $(PAGE_SCRIPTS:%=$(BUILD)/lint/%.script)

$(BUILD)/lint/%.script: % report/eslintrc.json
	@mkdir -p $(@D)
	$(DEBIAN_MODULES) eslint --no-eslintrc --config report/eslintrc.json --format unix $<
	tsc --noEmit --allowJs --checkJs --strict --target es2019 --lib es2019,dom,dom.iterable \
		--typeRoots $(@D) $<
	@touch $@

.PHONY: bench bench-reports
bench: bench-reports
bench-reports: $(BUILD)/ktally
	bench/reports.sh $<
