#include "go_asm.h"
#include "textflag.h"

// func run(first *step)
TEXT ·run(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ first+0(FP), BX

call:
	MOVQ step_call(BX), AX
	MOVQ (step_args+0)(BX), DI
	MOVQ (step_args+8)(BX), SI
	MOVQ (step_args+16)(BX), DX
	MOVQ (step_args+24)(BX), R10
	MOVQ (step_args+32)(BX), R8
	MOVQ (step_args+40)(BX), R9
	SYSCALL

	MOVQ    step_zero(BX), CX
	TESTQ   AX, AX
	JEQ     next
	MOVQ    step_result(BX), DX
	MOVQ    AX, (DX)
	MOVQ    step_positive(BX), CX
	CMOVQLT step_failed(BX), CX

next:
	MOVQ  CX, BX
	TESTQ BX, BX
	JNE   call
	RET
