# `make lint` and `make format`. Both take every file of the project, or only those in FILES='a.c b.h'.
# A check that passes leaves a stamp under build/lint/, so that only what has changed is checked again. Findings go
# to standard error, from which .ci/run repeats them at its end.
FILES := $(shell find $(LIBRARY_FOLDERS) cli bpf tests bench packaging scripts .ci -type f)
LINT = $(BUILD)/lint
LINT_C = $(filter %.c %.h,$(FILES))
LINT_JAVASCRIPT = $(filter-out $(VIEWER)/%,$(filter %.js,$(FILES)))
LINT_VIEWER = $(if $(filter $(VIEWER)/%,$(FILES)),$(LINT)/viewer)
LINT_PHP = $(filter %.php,$(FILES))
LINT_PYTHON = $(filter %.py,$(FILES))
LINT_RUBY = $(filter %.rb,$(FILES))
# A shell script is known by its #! line or, if it is only read by other scripts, by a line for shellcheck.
LINT_SHELL := $(shell grep -lsE '^.(!/.*\b(ba)?sh$$| shellcheck shell=)' /dev/null $(filter-out %.c %.h,$(FILES)))

.PHONY: lint lint-includes format
lint: $(FILES) lint-includes $(LINT_C:%=$(LINT)/%.format) $(LINT_SHELL:%=$(LINT)/%.shell) \
	$(LINT_JAVASCRIPT:%=$(LINT)/%.script) $(LINT_VIEWER) $(patsubst %,$(LINT)/%.driver,$(filter %.mjs,$(FILES))) \
	$(LINT_PYTHON:%=$(LINT)/%.flake) \
	$(LINT_PHP:%=$(LINT)/%.sniff) $(LINT_RUBY:%=$(LINT)/%.rubocop) \
	$(patsubst %,$(LINT)/%.tidy,$(filter %.c,$(FILES)))

format:
	clang-format -i $(LINT_C)

lint-includes:
	@scripts/check-includes

$(LINT)/%.format: % .clang-format
	@mkdir -p $(@D)
	@clang-format --dry-run --Werror $<
	@touch $@

# A C file is compiled with warnings as errors, and then read by clang-tidy. It is compiled here once more
# because the build may already have let its warnings pass. That is not so for an object that is newer than the
# file WERROR_SINCE, which .ci/run makes as it starts, so the source is then only searched for its headers.
LINT_OBJECT = $(BUILD)/$(patsubst %.c,%.o,$(<:.bpf.c=.unlinked.c))
LINT_STAGE = $(if $(WERROR_SINCE),$$([ $(LINT_OBJECT) -nt $(WERROR_SINCE) ] && echo -E || echo -S),-S)
LINT_COMPILE = $(COMPILE)
TIDY_FLAGS = -std=gnu17 $(PROJECT_CPPFLAGS) $(CPPFLAGS)
$(LINT)/bpf/%.tidy: LINT_COMPILE = $(CLANG) $(BPF_CFLAGS)
$(LINT)/bpf/%.tidy: TIDY_FLAGS = $(BPF_CFLAGS)

# The analyser walks a large graph, which is about 8% quicker on huge pages.
ON_HUGE_PAGES = GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=8388608

$(LINT)/%.tidy: % .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@echo clang-tidy $<
	@$(LINT_COMPILE) -Werror -MMD -MP -MT $@ -MF $@.d $(LINT_STAGE) -o /dev/null $<
	@$(ON_HUGE_PAGES) clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics >&2
	@touch $@

$(LINT)/%.shell: %
	@mkdir -p $(@D)
	shellcheck --external-sources $< --format=gcc >&2
	@touch $@

$(LINT)/%.flake: %
	@mkdir -p $(@D)
	flake8 --max-line-length 110 $< >&2
	@touch $@

# A workload is one file, so it may both declare things and run them.
$(LINT)/%.sniff: %
	@mkdir -p $(@D)
	phpcs -q --report=emacs --standard=PSR12 --exclude=PSR1.Files.SideEffects $< >&2
	@touch $@

$(LINT)/%.rubocop: %
	@mkdir -p $(@D)
	rubocop --lint --config tests/workloads/ruby/rubocop.yml --cache false --format emacs $< >&2
	@touch $@

# Only Debian's own Node.js finds Debian's modules without being told where they are.
DEBIAN_MODULES = NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs

ESLINT = $(DEBIAN_MODULES) eslint --no-eslintrc --config report/eslintrc.json --format unix
TSC = tsc --noEmit --allowJs --checkJs --strict --target es2020 --lib es2021,dom,dom.iterable \
	--typeRoots $(LINT)/no-types

# A workload needs no annotations of types.
$(LINT)/tests/workloads/%.script: TSC_FLAGS = --noImplicitAny false

$(LINT)/%.script: % report/eslintrc.json
	@mkdir -p $(@D)
	$(ESLINT) $< >&2
	$(TSC) $(TSC_FLAGS) $< >&2
	@touch $@

# The programs that drive browsers run in Node.js, for which Debian has no types.
$(LINT)/%.mjs.driver: %.mjs report/eslintrc.json
	@mkdir -p $(@D)
	$(ESLINT) --env node --parser-options sourceType:module $< >&2
	@touch $@

# The viewer's modules are checked together, and again once joined, where two of them must not use one name.
$(LINT)/viewer: $(VIEWER_MODULES) $(wildcard $(VIEWER)/*.d.ts) $(VIEWER_SCRIPT) report/eslintrc.json
	@mkdir -p $(@D)
	$(ESLINT) --parser-options sourceType:module $(VIEWER_MODULES) $(VIEWER_SCRIPT) >&2
	$(TSC) $(filter $(VIEWER)/%,$^) >&2
	@touch $@

# Another make may run beside lint, and must not read a list that is half written.
-include $(if $(filter lint,$(MAKECMDGOALS)),$(wildcard $(FILES:%=$(LINT)/%.tidy.d)))
