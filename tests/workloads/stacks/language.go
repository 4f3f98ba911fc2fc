// Spends its time in a frameless leaf, two calls below a goroutine's function.
package main

//go:noinline
func inner(rounds int) (sum int) {
	for round := 0; round < rounds; round++ {
		sum += round ^ sum
	}
	return sum
}

//go:noinline
func outer() int {
	return inner(200_000_000) + inner(200_000_001)
}

func serve(done chan int) {
	done <- outer()
}

func main() {
	done := make(chan int)
	go serve(done)
	<-done
}
