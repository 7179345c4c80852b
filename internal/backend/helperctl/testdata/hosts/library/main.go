package main

import "C"

import "a.example/hosts/host"

//export Run
func Run() { host.Run() }

func main() { host.Run() }
