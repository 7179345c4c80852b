// Package stream carries and keeps a tree's output.
package stream
