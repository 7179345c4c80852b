//go:build unix && (!linux || imitatemacos) && hidemarkers

package proctable

// markersHidden lets the tests see a Mac without System Integrity Protection, such
// as a hosted runner, as if every program on it were restricted.
const markersHidden = true
