// Package doccheck holds only tests. They keep the manual's Go code compiled,
// its links whole, and the README's first commands working.
package doccheck
