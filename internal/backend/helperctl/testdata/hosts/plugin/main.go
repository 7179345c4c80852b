package main

import "a.example/hosts/host"

// Run is what the loader calls.
func Run() { host.Run() }
