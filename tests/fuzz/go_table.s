/* A program with the table of Go 1.20, for three functions. The last has no name.
   A real one is too large to fuzz quickly. */
    .text
    .globl _start
_start:
    .fill 96

    .section .gopclntab, "a"
table:
    .long 0xfffffff1
    .byte 0, 0, 1, 8
    .quad 3, 0, _start, names - table, deltas - table, 0, deltas - table, functions - table
names:
    .asciz "runtime.asyncPreempt"
second_name:
    .asciz "runtime.systemstack"
deltas:
    .byte 0, 2, 4, 48, 20, 47, 8, 0
functions:
    .long 0, first - functions, 32, second - functions, 64, third - functions, 96
first:
    .long 0, 0, 0, 0, 1, 0, 0, 0, 0, 0
    .byte 0, 0, 0, 0
second:
    .long 32, second_name - names, 0, 0, 1, 0, 0, 0, 0, 0
    .byte 0, 2, 0, 0
third:
    .long 64, second_name - names - 1, 0, 0, 1, 0, 0, 0, 0, 0
    .byte 0, 0, 0, 0
