//! Seeded stress. `EXITMARK_STRESS=long` runs the full counts, and `EXITMARK_SEED` picks another seed.

#![cfg(all(target_os = "linux", feature = "tokio"))]

#[macro_use]
#[path = "../support/shells.rs"]
mod shells;
#[path = "../support/board.rs"]
mod board;

mod hosts;
mod interrupts;
mod links;
mod mixed;
mod resources;

fn count(quick: usize, long: usize) -> usize {
    if std::env::var("EXITMARK_STRESS").is_ok_and(|size| size == "long") {
        long
    } else {
        quick
    }
}

fn random() -> fastrand::Rng {
    fastrand::Rng::with_seed(std::env::var("EXITMARK_SEED").map_or(1, |seed| seed.parse().unwrap()))
}
