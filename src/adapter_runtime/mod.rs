//! The rules behind `@adjudicate/runtime/adapter-runtime`. All of them are synchronous.

pub mod capabilities;
pub mod registry;
pub mod side_effects;
