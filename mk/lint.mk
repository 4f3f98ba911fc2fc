# A stamp per file and checker, so that only what changed is checked again. FILES narrows the run.
FILES = $(filter-out $(BUILD)/% build/%,$(wildcard */*.[ch] */*/*.[ch] */*/*/*.[ch] */*.sh */*/*.sh)) \
	$(shell grep -rlsE '^\#!/.*\b(ba)?sh$$' .ci scripts tests bench)
LINT = $(BUILD)/lint
LINT_C = $(filter %.c %.h,$(FILES))
LINT_SHELL = $(sort $(filter-out %.c %.h %.md %.mk %.txt %.js,$(FILES)))
TIDY_FLAGS = -std=gnu17 $(PROJECT_CPPFLAGS) $(CPPFLAGS)
$(LINT)/bpf/%.tidy: TIDY_FLAGS = $(BPF_CFLAGS)

.PHONY: lint format
lint: $(LINT_C:%=$(LINT)/%.format) $(LINT_SHELL:%=$(LINT)/%.shell) \
	$(patsubst %,$(LINT)/%.tidy,$(filter %.c,$(FILES)))

format:
	clang-format -i $(LINT_C)

$(LINT)/%.format: % .clang-format
	@mkdir -p $(@D)
	@clang-format --dry-run --Werror $<
	@touch $@

$(LINT)/%.shell: %
	@mkdir -p $(@D)
	shellcheck --external-sources $<
	@touch $@

.SECONDEXPANSION:
$(LINT)/%.tidy: % .clang-tidy | $$(GENERATED)
	@mkdir -p $(@D)
	@echo clang-tidy $<
	@$(CLANG) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
	@touch $@

-include $(wildcard $(FILES:%=$(LINT)/%.tidy.d))
