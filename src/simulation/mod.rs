//! The protocols and their real scripts, without Node or Redis: seeded runs on the in-memory store and a virtual clock,
//! and the checks that fuzzing drives.
//!
//! The checks of waits know only what an application can see. `__test__/faults/histories` has a model of the rules.

#[cfg(test)]
mod defer;
pub mod fuzz;
#[cfg(test)]
mod replies;
mod samples;
#[cfg(test)]
mod waits;
pub mod waits_api;
pub mod world;
