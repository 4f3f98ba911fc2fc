// Spends its time on the far side of each of the runtime's switches between stacks. The arguments are the
// milliseconds for each scene, and the scenes' names. Without any, it stops itself, and then makes each switch
// once for a test that steps through it.
package main

/*
#include <pthread.h>

extern void goBurn(int);

__attribute__((noinline, unused)) static void c_burn(long rounds)
{
    for (volatile long round = 0; round < rounds; round++)
        ;
}

__attribute__((noinline, unused)) static void c_call_back(int depth)
{
    goBurn(depth);
    __asm__ volatile("");
}

__attribute__((unused)) static void *c_thread(void *unused)
{
    for (int call = 0; call < 20; call++)
        c_call_back(0);
    return unused;
}

__attribute__((unused)) static void c_run_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, c_thread, 0);
    pthread_join(thread, 0);
}
*/
import "C"

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var sink int
var kept []byte
var nowhere *int
var roundsAfterFault = 100_000

func mix(sum, round int) int {
	return sum*31 + round ^ sum>>3
}

//go:noinline
func burn(rounds int) {
	for round := 0; round < rounds; round++ {
		sink = mix(sink, round)
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	var ballast [256]int
	ballast[depth] = descend(depth - 1)
	return ballast[sink&255]
}

//go:noinline
func plunge(depth int) int {
	var ballast [256]int
	if depth == 0 {
		burn(10_000_000)
	} else {
		ballast[depth] = plunge(depth - 1)
	}
	return ballast[sink&255]
}

//go:noinline
func outgrow() int {
	var ballast [2048]int
	ballast[sink&1] = 1
	return ballast[sink&2047]
}

//go:noinline
func onNewStack(work func()) {
	done := make(chan bool)
	go runThenClose(work, done)
	<-done
}

//go:noinline
func runThenClose(work func(), done chan bool) {
	work()
	close(done)
}

// A decoy takes over the memory of a stack that has moved, so a stale pointer into it finds other callers.
//
//go:noinline
func decoy(depth int, ready, release chan bool) {
	if depth > 0 {
		decoy(depth-1, ready, release)
		return
	}
	ready <- true
	<-release
}

//export goBurn
func goBurn(depth C.int) {
	if depth < 0 {
		outgrow()
		C.c_burn(0)
		return
	}
	if depth > 0 {
		descend(int(depth))
		ready, release := make(chan bool), make(chan bool)
		defer close(release)
		for count := 0; count < 8; count++ {
			go decoy(20, ready, release)
			<-ready
		}
	}
	burn(500_000)
	C.c_burn(500_000)
}

func spin() {
	burn(1_000_000)
}

func clock() {
	for call := 0; call < 1000; call++ {
		sink += time.Now().Nanosecond()
	}
}

func longCall() {
	C.c_burn(1_000_000)
}

func shortCalls() {
	for call := 0; call < 1000; call++ {
		C.c_burn(0)
	}
}

func callBack() {
	C.c_call_back(40)
}

func thread() {
	C.c_run_thread()
}

func allocate() {
	for count := 0; count < 100; count++ {
		kept = make([]byte, 40_000)
	}
}

func grow() {
	descend(100)
}

func deep() {
	plunge(100)
}

func yield() {
	for count := 0; count < 1000; count++ {
		runtime.Gosched()
	}
}

func signal() {
	for count := 0; count < 100; count++ {
		syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGURG)
	}
}

//go:noinline
func load() int {
	return *nowhere
}

func survive() {
	recover()
	burn(roundsAfterFault)
}

func fault() {
	defer survive()
	sink = load()
}

//go:noinline
func stepped() {
	roundsAfterFault = 0
	syscall.RawSyscall(syscall.SYS_TKILL, uintptr(syscall.Gettid()), uintptr(syscall.SIGSTOP), 0)
	runtime.UnlockOSThread()
	sink = time.Now().Nanosecond()
	C.c_call_back(-1)
	kept = make([]byte, 33_000)
	fault()
	finished()
}

//go:noinline
func finished() {
}

func init() {
	if len(os.Args) == 1 {
		runtime.LockOSThread()
	}
}

func main() {
	if len(os.Args) == 1 {
		// With one processor, no other thread can take the goroutine over.
		runtime.GOMAXPROCS(1)
		// The runtime's other threads go to sleep meanwhile, so they hold no lock when they are stopped.
		time.Sleep(50 * time.Millisecond)
		stepped()
		return
	}
	scenes := map[string]func(){"spin": spin, "clock": clock, "longCall": longCall, "shortCalls": shortCalls,
		"callBack": callBack, "thread": thread, "allocate": allocate, "grow": grow, "yield": yield,
		"signal": signal, "fault": fault, "deep": deep}
	milliseconds, _ := strconv.Atoi(os.Args[1])
	for _, name := range os.Args[2:] {
		for start := time.Now(); time.Since(start).Milliseconds() < int64(milliseconds); {
			onNewStack(scenes[name])
		}
	}
}
