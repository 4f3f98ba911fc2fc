// Takes 200,000 page faults, each at an instruction of its own.
#include "tests/workloads/instructions.h"
#include "tests/workloads/pages.h"

// The jump in each step keeps an emulator from translating the steps after it again at every fault.
void scatter(const char *pages, size_t stride);
extern const char scatter_return[];
ASSEMBLY_FUNCTION(scatter,
                  ".rept 200000\n" TOUCH_AND_ADVANCE "\n.endr\n.globl scatter_return\nscatter_return:");

int main(void)
{
    preload_code(scatter, (uintptr_t)scatter_return + 1 - (uintptr_t)scatter);
    scatter(fresh_pages(200000), page_size());
    return 0;
}
