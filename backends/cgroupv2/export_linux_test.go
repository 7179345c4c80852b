package cgroupv2

// SpareLife lets a test keep spare cgroups for longer.
var SpareLife = &spareLife
