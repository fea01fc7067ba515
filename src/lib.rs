//! The native core of `@adjudicate/runtime`. Each module imports only those listed after it.

pub mod bindings;
#[cfg(any(test, fuzzing))]
pub mod simulation;

pub mod store;

pub mod adapter_runtime;
pub mod defer;
pub mod waits;

pub mod host;

pub mod envelope;

pub mod canonical;
