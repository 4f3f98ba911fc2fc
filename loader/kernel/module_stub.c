// Matches what get_plt_entry writes in arch/arm64/kernel/module-plts.c.
#include "loader/kernel/module_stub.h"

#include "symbols/elf/plt_stubs.h"

uint64_t module_stub_window(uint64_t address)
{
    return (address / sizeof(uint32_t) - (MODULE_STUB_INSTRUCTIONS - 1)) * sizeof(uint32_t);
}

// adrp x16, page; add x16, x16, offset; br x16
bool module_stub_find(const uint32_t window[MODULE_STUB_WINDOW], uint64_t address, struct module_stub *stub)
{
    for (size_t first = 0; first < MODULE_STUB_INSTRUCTIONS; first++) {
        const uint32_t *code = window + first;
        uint64_t start = module_stub_window(address) + first * sizeof *code, page;
        if (arm64_page_in_x16(code[0], start, &page) && (code[1] & 0xffc003ff) == 0x91000210 &&
            code[2] == 0xd61f0200) {
            *stub = (struct module_stub){start, page + (code[1] >> 10 & 0xfff)};
            return true;
        }
    }
    return false;
}
