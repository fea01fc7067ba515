//! The native core of `@adjudicate/runtime`. Each module imports only those listed after it.

pub mod bindings;

pub mod adapter_runtime;
pub mod defer;
pub mod waits;

pub mod host;

pub mod envelope;

pub mod canonical;
