  .syntax unified
  .thumb
  .global from_assembly, assembly_hook
  .thumb_func
from_assembly:
  b.w for_assembly
  .thumb_func
assembly_hook:
  movw r0, #300
  bx lr
  .section .note.GNU-stack, "", %progbits
