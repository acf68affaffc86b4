/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A multiboot kernel that reports machine checks on the debug console, with a letter for each event:
 * 'w' when it has written its page, 'o' for an optional action on that page, 'r' for a required one,
 * and '?' for any other address. After 'o' it reads the page, and after 'r' it reboots.
 */
#define PAGE 0x400000
#define MAGIC 0x1badb002
#define FLAGS 0x10000
#define CONSOLE 0xe9
#define CR4_MCE 0x40
#define MCG_STATUS 0x17a
/* QEMU reports memory errors in bank 9. */
#define BANK_STATUS 0x425
#define BANK_ADDRESS 0x426
#define ACTION_REQUIRED (1 << (55 - 32))
#define VECTOR 18

	.code32
	.globl _start
_start:	.long MAGIC, FLAGS, -(MAGIC + FLAGS), _start, _start, 0, 0, main

main:	mov $PAGE, %esp
	lgdt gdt_pointer
	lidt idt_pointer
	mov $handler, %eax
	mov %ax, gate
	shr $16, %eax
	mov %ax, gate + 6
	mov $CR4_MCE, %eax
	mov %eax, %cr4
	movl $1, PAGE
	mov $'w', %al
stop:	out %al, $CONSOLE
halt:	hlt
	jmp halt

handler:
	mov $BANK_ADDRESS, %ecx
	rdmsr
	cmp $PAGE, %eax
	mov $'?', %al
	jne stop
	mov $BANK_STATUS, %ecx
	rdmsr
	test $ACTION_REQUIRED, %edx
	jnz reboot
	xor %eax, %eax
	xor %edx, %edx
	wrmsr
	mov $MCG_STATUS, %ecx
	wrmsr
	mov $'o', %al
	out %al, $CONSOLE
	mov PAGE, %eax
	jmp halt

reboot:	mov $'r', %al
	out %al, $CONSOLE
	mov $0xcf9, %dx
	mov $6, %al
	out %al, %dx
	jmp halt

gdt:	.quad 0, 0x00cf9b000000ffff
gdt_pointer:
	.word 15
	.long gdt
gate:	.word 0, 8, 0x8e00, 0
idt_pointer:
	.word VECTOR * 8 + 7
	.long gate - VECTOR * 8
