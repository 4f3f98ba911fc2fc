# `make test-dist` runs the one file where nothing is installed, and installs the .deb on Debian 12 and 13.
DIST_TESTS = $(call test_programs,dist)
DIST_LOGS = $(DIST_TESTS:$(BUILD)/tests/dist/%_test=dist-%)

$(DIST_TESTS): %: %.o $(TEST_ARCHIVES)
	$(LINK_TEST)

$(DIST)/split-$(ARCH): tests/workloads/split.c
	@mkdir -p $(@D)
	$(WORKLOAD_CC) -static -o $@ $<

$(DIST)/busybox:
	install -D $(SYSROOT)/bin/busybox $@

.PHONY: test-dist dist-test-files
test-dist: dist
	@scripts/install-packages vm test-dist
	+@$(SUBMAKE) $(PARALLEL) --silent dist-test-files
	+@$(SUBMAKE) -j --silent $(DIST_LOGS:%=run-%)
	@scripts/count-tests $(DIST_LOGS:%=$(TEST_LOGS)/%.log)

dist-test-files: $(DIST_TESTS) $(DIST)/busybox $(DIST_ARCHES:%=static-split-for-%)
	+@$(SUBMAKE) deb DEB=$(DIST)/ktally.deb MAINTAINER='tests <tests@example.invalid>'

static-split-for-%:
	+@$(call make_for,$*) DIST=$(DIST) $(DIST)/split-$*

run-dist-%:
	@$(call run_tests,dist-$*,$(BUILD)/tests/dist/$*_test,$(AS_ROOT))
