// Package doccheck holds only tests. They keep the manual's Go code compiled
// and its links whole.
package doccheck
