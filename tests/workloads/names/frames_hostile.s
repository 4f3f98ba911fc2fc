/* The second function names a register for which libdw would allocate a gigabyte. */
    .text
    .globl sound, hostile
sound:
    .cfi_startproc
    .skip 16
    .cfi_endproc
hostile:
    .cfi_startproc
    .cfi_escape 0x05, 0x80, 0x80, 0x80, 0x20, 0x01 /* DW_CFA_offset_extended 1 << 26 */
    .skip 16
    .cfi_endproc

    .section .note.GNU-stack, "", %progbits
