#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| adjudicate_runtime::simulation::fuzz::records(bytes));
