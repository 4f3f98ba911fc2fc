// Stops itself, then runs through a framed function and a frameless leaf. With an argument, it prints an
// address in an inlined call and that call's lines instead. The stepped functions are nosplit, or the
// scheduler would take the thread away from so slow a goroutine.
package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
)

//go:nosplit
//go:noinline
func leaf(n int) int {
	return n * n
}

//go:nosplit
//go:noinline
func framed(n int) int {
	return leaf(n) + leaf(n+1)
}

//go:noinline
func report() {
	pc, _, inner, _ := runtime.Caller(1)
	_, _, outer, _ := runtime.Caller(2)
	fmt.Println(pc, inner, outer)
}

func inlined() {
	report()
}

//go:nosplit
//go:noinline
func finished() {
}

func init() {
	runtime.LockOSThread()
}

func main() {
	if len(os.Args) > 1 {
		inlined()
		return
	}
	syscall.RawSyscall(syscall.SYS_TKILL, uintptr(syscall.Gettid()), uintptr(syscall.SIGSTOP), 0)
	framed(3)
	finished()
}
