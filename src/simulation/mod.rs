//! The protocols and their real scripts, without Node or Redis: seeded runs on the in-memory store and a virtual clock,
//! named scenarios for the worker, and the checks that fuzzing drives.
//!
//! The checks of waits know only what an application can see. `__test__/faults/histories` has a model of the rules.

#[cfg(test)]
mod defer;
pub mod fuzz;
pub mod network;
pub mod process;
mod samples;
#[cfg(test)]
mod scenarios;
#[cfg(test)]
mod stage;
#[cfg(test)]
mod waits;
pub mod waits_api;
pub mod worker_host;
pub mod world;
