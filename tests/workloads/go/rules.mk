# Builds one Go program that calls C, in the ways that lay its tables out differently. GO_RELEASE names the folder
# for the programs, so that another `go` can build them too.
GO_RELEASE = debian
GO_PROGRAMS = $(BUILD)/tests/workloads/go/$(GO_RELEASE)
GO_VARIANTS = $(addprefix $(GO_PROGRAMS)/,pie lld)
FIXTURES += $(GO_PROGRAMS)/switches
HOST_FIXTURES += $(GO_VARIANTS)

$(GO_PROGRAMS)/pie: VARIANT = -buildmode=pie -ldflags='-s -w'
$(GO_PROGRAMS)/lld: VARIANT = -buildmode=pie -ldflags='-s -w -extldflags=-fuse-ld=lld'

# Both need the standard library compiled anew, which the second then finds in the cache.
$(GO_PROGRAMS)/lld: | $(GO_PROGRAMS)/pie
$(GO_PROGRAMS)/switches $(GO_VARIANTS): tests/workloads/go/switches.go
	@mkdir -p $(@D)
	CGO_ENABLED=1 CC='$(CC)' GOARCH=$(call debian_arch,$(ARCH)) $(GO_BUILD) $(VARIANT) -o $@ $<

# `make test-newest-go` runs the tests of Go again with the newest release, which micromamba gets from conda-forge.
NEWEST_GO = $(abspath $(BUILD))/newest-go
GO_TESTS = $(BUILD)/tests/live/go_test $(BUILD)/tests/live/unwinder_test

.PHONY: test-newest-go go-run
test-newest-go: $(BUILD)/ktally host-fixtures $(GO_TESTS)
	@[ -d $(NEWEST_GO) ] || micromamba create --quiet --yes --no-deps -p $(NEWEST_GO) -c conda-forge go
	@$(NEWEST_GO)/go/bin/go version
	+@PATH=$(NEWEST_GO)/go/bin:$$PATH $(SUBMAKE) --silent GO_RELEASE=newest ONLY='*go_*' go-run

go-run: $(GO_PROGRAMS)/switches $(GO_VARIANTS)
	@$(call run_and_count,$(GO_RELEASE)-go,$(GO_TESTS),$(AS_ROOT) env GO_RELEASE=$(GO_RELEASE))
