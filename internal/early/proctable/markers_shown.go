//go:build unix && !hidemarkers

package proctable

const markersHidden = false
