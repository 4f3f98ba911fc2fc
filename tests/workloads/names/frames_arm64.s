/* arm64 frames that a test on any machine unwinds. Each function starts on a multiple of 64. */
.macro function name
    .balign 64
    .globl \name
    .type \name, %function
\name:
.endm

    .text
    function leaf
    .cfi_startproc
    ret
    .cfi_endproc

    function signed_frame
    .cfi_startproc
    hint 25 /* paciasp */
    .cfi_negate_ra_state
    stp x29, x30, [sp, -48]!
    .cfi_def_cfa_offset 48
    .cfi_offset 29, -48
    .cfi_offset 30, -40
    mov x29, sp
    bl elsewhere
    brk 0
    .cfi_endproc

    /* As in the vDSO. */
    .balign 64
    nop
    function signal_return
    mov x8, 139
    svc 0
