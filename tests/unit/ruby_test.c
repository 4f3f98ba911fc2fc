// Tests Ruby's names, and the search for a definition in its source.
#include "maps/ruby.h"

#include "report/annotate/definitions.h"
#include "symbols/runtimes/script_code.h"
#include "tests/support/test.h"

static void add_part(struct code_notice *notice, enum code_part_kind kind, const char *part)
{
    notice->parts[kind] = (struct code_part){(uint16_t)notice->size, (uint16_t)strlen(part), 1};
    notice->size += (uint32_t)sprintf((char *)notice->bytes + notice->size, "%s", part);
}

static const char *decoded(enum code_part_kind kind, const char *owner, const char *label, const char *file)
{
    struct code_notice *notice = defer(free, allocate(1, sizeof *notice));
    notice->language = LANGUAGE_RUBY;
    add_part(notice, kind, owner);
    add_part(notice, CODE_NAME, label);
    add_part(notice, CODE_FILE, file);
    struct script_code *code = script_code_new(notice, sizeof *notice);
    check(code);
    const char *both = text("%s %s", code->name, code->file);
    script_code_free(code);
    return both;
}

DEFINE_TEST(the_owner_comes_just_before_the_method)
{
    assert_string_equal(decoded(RUBY_INSTANCE_OWNER, "A::B", "<<", "a.rb"), "A::B#<< a.rb");
    assert_string_equal(decoded(RUBY_SINGLETON_OWNER, "A", "rescue in block in run", "a.rb"),
                        "rescue in block in A.run a.rb");
    assert_string_equal(decoded(RUBY_INSTANCE_OWNER, "", "<main>", "-e"), "<main> -e");
    assert_string_equal(decoded(RUBY_INSTANCE_OWNER, "#<Class:0x1>::B", "run", "a.rb"), "run a.rb");
    assert_string_equal(decoded(RUBY_INSTANCE_OWNER, "A", "<compiled>", "a.rb"), "<compiled> a.rb");
}

DEFINE_TEST(a_real_file_that_passes_for_built_in_has_its_path)
{
    assert_string_equal(decoded(RUBY_INSTANCE_OWNER, "", "f", "<internal:/a/b.rb>"), "f /a/b.rb");
    assert_string_equal(decoded(RUBY_INSTANCE_OWNER, "", "f", "<internal:gc>"), "f <internal:gc>");
}

DEFINE_TEST(a_definition_is_found_by_its_first_line)
{
    const char *source = "class Shop\n"
                         "  def self.open? = true\n"
                         "  def serve(\n"
                         "    queue\n"
                         "  )\n"
                         "    queue.each do |one|\n"
                         "      one.pay { 1 }\n"
                         "    end\n"
                         "\n"
                         "  rescue Error\n"
                         "    retry\n"
                         "  end\n"
                         "  def <<(other) = 0\n"
                         "end\n"
                         "Shop.new";
    SCOPED(line_text_free) struct line_text file = {.content = copy_string(source)};
    for (char *rest = file.content, *line; (line = strsep(&rest, "\n"));)
        array_push(&file.line_starts, (uint32_t)(line - file.content));
    assert_int_equal(ruby_function_end(&file, "<main>", 1), 15);
    assert_int_equal(ruby_function_end(&file, "<class:Shop>", 1), 14);
    assert_int_equal(ruby_function_end(&file, "Shop.open?", 2), 2);
    assert_int_equal(ruby_function_end(&file, "Shop#serve", 3), 12);
    assert_int_equal(ruby_function_end(&file, "block in Shop#serve", 6), 8);
    assert_int_equal(ruby_function_end(&file, "block (2 levels) in Shop#serve", 7), 7);
    assert_int_equal(ruby_function_end(&file, "Shop#<<", 13), 13);
    assert_int_equal(ruby_function_end(&file, "Shop#serv", 3), 0);
    assert_int_equal(ruby_function_end(&file, "Shop#serve", 2), 0);
    assert_int_equal(ruby_function_end(&file, "block in Shop#serve", 4), 0);
    assert_int_equal(ruby_function_end(&file, "Shop#serve", 99), 0);
}

RUN_TESTS(TEST(the_owner_comes_just_before_the_method),
          TEST(a_real_file_that_passes_for_built_in_has_its_path),
          TEST(a_definition_is_found_by_its_first_line))
