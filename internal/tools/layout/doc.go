// Package layout has only tests. They hold the module to the layout that
// docs/architecture.md describes.
package layout
