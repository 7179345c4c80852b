#include "go_asm.h"
#include "textflag.h"

// func handlerAddress() uintptr
TEXT ·handlerAddress(SB),NOSPLIT,$0-8
	LEAQ	handler<>(SB), AX
	MOVQ	AX, ret+0(FP)
	RET

// The kernel calls this as C would: DI is the signal, SI its siginfo_t and DX
// the context.
TEXT handler<>(SB),NOSPLIT|NOFRAME,$0
	MOVL	$const_sysGetpid, AX
	SYSCALL
	CMPL	AX, ·ownPid(SB)
	JEQ	ours
	RET

ours:
	MOVL	DI, CX
	LEAQ	·lastCodes(SB), R9
	MOVL	8(SI), R8 // si_code
	MOVL	R8, (R9)(CX*4)
	LEAQ	·lastSenders(SB), R9
	MOVL	16(SI), R8 // si_pid
	MOVL	R8, (R9)(CX*4)
	MOVL	CX, ·latest(SB)
	LEAQ	·pending(SB), R9
	MOVL	$1, (R9)(CX*4)

	MOVL	$const_carrier, DI
	MOVL	$const_codeUser, 8(SI)
	MOVQ	·runtimeHandler(SB), R9
	JMP	R9
