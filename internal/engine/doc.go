// Package engine runs a resolved command as a tree, on the first backend that can serve it, and
// sees it to its end. Both kinds of Cmd stand on it. Package stop has the rules that it follows.
//
// One goroutine takes a [Tree] through these stages. Other goroutines only end one of its two
// contexts, interrupted and forced, so there is one Result however they race.
//
//	Stage       Lasts until                          Then
//	AwaitRoot   the root exits                       Settle
//	            the tree is interrupted              End
//	Settle      the tree is empty                    End, with nothing to stop
//	            its time is up, or an interruption   End
//	End         the members have been let go, or have gone down the ladder; the clean-up has run;
//	            and the output is delivered
//
// Stop, Kill, Release, the context, silence and a sampled limit interrupt a tree. Kill, the end of
// Stop's context and the end of a grace also force it, which skips to the kill.
//
// [Tree.Supervise] is those stages in order. Package exec calls them itself, since it keeps its
// leftovers until Wait. An [Attached], whose root is somebody else's, has only the ladder.
package engine
