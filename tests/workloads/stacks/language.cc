// Spends its time in a method, under a template, while an exception is being handled.
#include <ctime>
#include <stdexcept>

namespace shop {
struct Till {
    __attribute__((noipa)) void add()
    {
        for (volatile int round = 0; round < 1000000; round = round + 1) {
        }
    }
};

template <typename T> __attribute__((noipa)) void serve(T &till)
{
    try {
        throw std::runtime_error("closed");
    } catch (const std::exception &) {
        while (std::clock() < CLOCKS_PER_SEC / 3)
            till.add();
    }
}
}

int main()
{
    shop::Till till;
    shop::serve(till);
}
