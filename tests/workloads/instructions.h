// Functions whose every instruction is known.
#pragma once

#include <stdint.h>

#define ASSEMBLY_FUNCTION(name, body)                                                                        \
    __asm__(".pushsection .text\n.balign 64\n.globl " #name "\n.type " #name ", %function\n" #name           \
            ":\n.cfi_startproc\n" body "\nret\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

// touch() reads one byte, TOUCH_OFFSET bytes into its code. count_down() runs two instructions a round.
void touch(const char *address);
void count_down(uint64_t rounds);

#ifdef __aarch64__
#define TOUCH_OFFSET 8
#define TOUCH_BODY "nop; nop; ldrb w1, [x0]"
#define COUNT_DOWN_BODY "1: subs x0, x0, #1; b.ne 1b"
#define TOUCH_AND_ADVANCE "ldrb w2, [x0]; add x0, x0, x1; b 1f; 1:"
#else
#define TOUCH_OFFSET 2
#define TOUCH_BODY "nop; nop; movb (%rdi), %al"
#define COUNT_DOWN_BODY "1: dec %rdi; jnz 1b"
#define TOUCH_AND_ADVANCE "movb (%rdi), %al; add %rsi, %rdi; jmp 1f; 1:"
#endif
