// Package helper is the program that helper processes run, and the messages
// that they exchange with the host.
//
// A helper is the host's own executable, started with a variable that this
// package's init function looks for. Go initialises the first ready package in
// order of import path, so that function runs before package os is initialised,
// and hence before any init of a package that imports os. It never returns.
//
// That order holds only while this package, and everything it imports, imports
// nothing of the standard library but context, errors, io, runtime, slices,
// strconv, sync, syscall, time and unsafe. Tests pin the imports and the order.
package helper
