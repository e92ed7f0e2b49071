//go:build middle

package main

import "fmt"

func viaMiddle() int

func init() { fmt.Println(viaMiddle()) }
