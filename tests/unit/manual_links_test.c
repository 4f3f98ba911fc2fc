// Checks that every link in the manual leads to a file that exists, and to a heading that the file has.
#include <ctype.h>
#include <glob.h>
#include <libgen.h>
#include <unistd.h>

#include "tests/support/files.h"
#include "tests/support/test.h"

static void free_matches(void *matches)
{
    globfree(matches);
}

static const glob_t *find_pages(const char *pattern)
{
    static glob_t matches;
    check(glob(pattern, GLOB_BRACE, NULL, &matches) == 0);
    return defer(free_matches, &matches);
}

// Returns the page with its blocks of code blanked, since nothing in those is a link or a heading.
static char *read_prose(const char *path)
{
    char *page = text("\n%s", read_file(path, NULL));
    for (char *start = page; (start = strstr(start, "\n```"));) {
        char *end = strstr(start + 1, "\n```");
        if (!end)
            fail_test("%s has a block of code that does not end", path);
        memset(start, ' ', (size_t)(end - start) + strlen("\n```"));
    }
    return page;
}

// Makes an anchor as GitHub does.
static const char *anchor_of(const char *heading)
{
    char *anchor = text("%s", heading + strspn(heading, "# ")), *end = anchor;
    for (const char *at = anchor; *at; at++)
        if (isalnum((unsigned char)*at) || strchr(" -_", *at))
            *end++ = (char)(*at == ' ' ? '-' : tolower((unsigned char)*at));
    *end = '\0';
    return anchor;
}

static int count_headings(const char *path, const char *anchor)
{
    int count = 0;
    for (char *page = read_prose(path), *line; (line = strsep(&page, "\n"));)
        count += *line == '#' && strcmp(anchor_of(line), anchor) == 0;
    return count;
}

static bool resolves(const char *page, const char *link)
{
    char *anchor = text("%s", link), *file = strsep(&anchor, "#");
    const char *path = *file ? text("%s/%s", dirname(text("%s", page)), file) : page;
    return access(path, F_OK) == 0 && (!anchor || count_headings(path, anchor) == 1);
}

DEFINE_TEST(every_link_leads_to_one_place)
{
    const char *broken = "";
    int count = 0;
    for (char **page = find_pages("{,docs/}*.md")->gl_pathv; *page; page++)
        for (const char *at = read_prose(*page); (at = strstr(at, "]("));) {
            at += strlen("](");
            const char *link = text("%.*s", (int)strcspn(at, ")"), at);
            if (!strstr(link, "://") && !resolves(*page, link))
                broken = text("%s\n%s: %s", broken, *page, link);
            count++;
        }
    if (*broken)
        fail_test("these links lead nowhere, or to a heading that stands twice:%s", broken);
    check(count > 100);
}

DEFINE_TEST(the_readme_links_to_every_page)
{
    const char *readme = read_prose("README.md");
    for (char **page = find_pages("docs/*.md")->gl_pathv; *page; page++)
        assert_contains(readme, text("](%s)", *page));
}

RUN_TESTS(TEST(every_link_leads_to_one_place), TEST(the_readme_links_to_every_page))
