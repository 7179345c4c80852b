//go:build unix && (!linux || imitatemacos) && !hidemarkers

package proctable

const markersHidden = false
