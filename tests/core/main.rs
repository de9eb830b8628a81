//! The sans-IO core, with no process and no real clock.

mod filter;
mod guesses;
mod model;
mod output;
mod parser;
mod properties;
mod reference;
mod session;
mod simulation;
#[cfg(feature = "text")]
mod text;
mod wrap;

/// The same cases on every run.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7463),
        failure_persistence: None,
        ..Default::default()
    }
}
