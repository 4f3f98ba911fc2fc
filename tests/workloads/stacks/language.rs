// Spends its time two calls below main.
#[inline(never)]
fn inner(rounds: u64) -> u64 {
    let mut sum = 0u64;
    for round in 0..rounds {
        sum = sum.wrapping_add(unsafe { std::ptr::read_volatile(&round) });
    }
    sum
}

#[inline(never)]
fn outer(rounds: u64) -> u64 {
    inner(rounds) ^ inner(rounds + 1)
}

fn main() {
    println!("{}", outer(std::env::args().count() as u64 * 300_000_000));
}
