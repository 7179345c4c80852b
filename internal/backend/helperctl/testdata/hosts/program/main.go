// The program waits for a line of input, so that its file can be changed first.
package main

import (
	"fmt"

	"a.example/hosts/host"
)

func main() {
	fmt.Scanln()
	host.Run()
}
