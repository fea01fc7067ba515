//! The protocols without Node or Redis: seeded runs on a virtual clock, and the checks that fuzzing drives.
//!
//! The servers here are models of the scripts. `__test__/faults/histories` holds the Lua itself to the contract.

#[cfg(test)]
mod defer;
pub mod fuzz;
mod samples;
#[cfg(test)]
mod worker;
pub mod world;
