// Like inlined.c, with members of a class in a namespace.
#include <cstdio>

extern "C" const char __executable_start[];

__attribute__((noipa)) static void report(int inner, int outer)
{
    const char *call = static_cast<const char *>(__builtin_return_address(0)) - 1;
    std::printf("%td %d %d\n", call - __executable_start, inner, outer);
}

namespace shop {
struct cart {
    __attribute__((always_inline)) void add(int outer)
    {
        report(__LINE__, outer);
    }
    __attribute__((noipa)) int fill()
    {
        add(__LINE__);
        return 0;
    }
};
}

int main()
{
    return shop::cart().fill();
}
