#include "go_asm.h"
#include "textflag.h"

// func run(first *step)
TEXT ·run(SB), NOSPLIT|NOFRAME, $0-8
	MOVD first+0(FP), R9

call:
	MOVD step_call(R9), R8
	LDP  (step_args+0)(R9), (R0, R1)
	LDP  (step_args+16)(R9), (R2, R3)
	LDP  (step_args+32)(R9), (R4, R5)
	SVC

	MOVD step_zero(R9), R10
	CBZ  R0, next
	MOVD step_result(R9), R1
	MOVD R0, (R1)
	MOVD step_positive(R9), R10
	TBZ  $63, R0, next
	MOVD step_failed(R9), R10

next:
	MOVD R10, R9
	CBNZ R9, call
	RET
