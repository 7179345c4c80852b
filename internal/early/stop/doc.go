// Package stop decides when a tree is asked to exit, and when it is killed. It has no clock
// and touches no process: the host's engine and the helpers both carry out what it says.
//
// A stop begins for one of three reasons:
//
//	The host asks           Stop, the context's end or IdleTimeout; Kill skips to the last rung
//	The root has exited     and its leftovers have had the time that a [Settling] gives them
//	The host has died       and the tree's [Fate] does not let it live on
//
// The tree then goes down a [Ladder]. Each rung ends as soon as the tree is empty.
//
//	Rung   What happens                     For how long
//	Wait   nothing                          Linger after the host's death; [DumpTime] after a DumpSignal
//	Ask    each member gets one request     Grace
//	Kill   each member is killed            [KillTime], after which it is a survivor
//
// When someone else has asked the members, as Ctrl-C does, the grace runs from then.
//
// Most members are asked at once. One that would take a request badly waits for its turn, which
// package members works out, but no longer than [Deferral] or [LastCall].
//
// Helper processes use this package, so it may import only what package helper may.
package stop
