#include "go_asm.h"
#include "textflag.h"

// func handlerAddress() uintptr
TEXT ·handlerAddress(SB),NOSPLIT,$0-8
	MOVD	$handler<>(SB), R0
	MOVD	R0, ret+0(FP)
	RET

// The kernel calls this as C would: R0 is the signal, R1 its siginfo_t and R2
// the context.
TEXT handler<>(SB),NOSPLIT|NOFRAME,$0
	MOVWU	R0, R9
	MOVD	$const_sysGetpid, R8
	SVC
	MOVW	·ownPid(SB), R10
	CMPW	R0, R10
	BEQ	ours
	RET

ours:
	MOVW	8(R1), R10 // si_code
	MOVD	$·lastCodes(SB), R11
	ADD	R9<<2, R11
	STLRW	R10, (R11)
	MOVW	16(R1), R10 // si_pid
	MOVD	$·lastSenders(SB), R11
	ADD	R9<<2, R11
	STLRW	R10, (R11)
	MOVD	$·latest(SB), R11
	STLRW	R9, (R11)
	MOVD	$1, R10
	MOVD	$·pending(SB), R11
	ADD	R9<<2, R11
	STLRW	R10, (R11)

	MOVD	$const_carrier, R0
	MOVD	$const_codeUser, R10
	MOVW	R10, 8(R1)
	MOVD	$·runtimeHandler(SB), R11
	MOVD	(R11), R11
	JMP	(R11)
