// Package footprint measures the memory that a set of processes holds.
package footprint
