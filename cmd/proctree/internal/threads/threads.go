// Package threads keeps the command alive while its tree uses up the limit on
// processes. Threads count against that limit, and Go dies if it is refused one.
package threads
