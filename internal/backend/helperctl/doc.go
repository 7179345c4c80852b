// Package helperctl is the host's side of the helper processes that package helper describes.
//
//	Process    any helper: starts it, talks to it without hanging, and dismisses it
//	Guard      one tree's Watch, on the one connection that the host has to its guard
//	Cleaner    one tree's clean-up
//	Handover   gives a tree's helper the steps that the host cannot take
//
// The guard hears of a cgroup or marker before it exists, and sends no answer. A socket keeps what
// a dead host wrote, so no moment of a start is uncovered, and none waits.
package helperctl
