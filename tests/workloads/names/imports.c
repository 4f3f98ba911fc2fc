// A library with each kind of PLT stub.
int called(void);
int also_pointed_to(void);
int (*use_all(void))(void);

static int chosen(void)
{
    return 1;
}

__attribute__((used)) static int (*choose(void))(void)
{
    // A newer clang would call the only possible choice directly.
    int (*volatile choice)(void) = chosen;
    return choice;
}

__attribute__((visibility("hidden"), ifunc("choose"))) int indirect(void);

int (*use_all(void))(void)
{
    return called() + also_pointed_to() + indirect() ? also_pointed_to : 0;
}
