/* The board has more. The linker refuses a program that would not fit a small part. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 128K
  RAM : ORIGIN = 0x20000000, LENGTH = 64K
}

/* The stack lies below the data, so that to overflow it is to leave the RAM, and not to overwrite the heap. */
_stack_start = ORIGIN(RAM) + 12K;
_stack_end = ORIGIN(RAM);
SECTIONS { .stack (NOLOAD) : { . += 12K; } > RAM } INSERT BEFORE .data;
