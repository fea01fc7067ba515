//! The in-memory store.

use napi::bindgen_prelude::*;
use napi_derive::napi;

use super::opaque::Opaque;
use crate::canonical::Text;
use crate::store::{Answer, Response, Store};

#[napi(catch_unwind)]
pub fn create_store() -> Opaque<Store> {
    Opaque::new(Store::default())
}

#[napi(object, object_from_js = false)]
pub struct StoreError {
    pub error: String,
}

/// Runs a command at a time, in milliseconds since 1970. Gives Redis's reply, or a `StoreError`.
#[napi(catch_unwind, ts_return_type = "any")]
pub fn execute(store: Opaque<Store>, now: i64, words: Vec<Text>) -> Either<Response, StoreError> {
    let answer: Answer = store.0.execute(now, &words.iter().map(Text::as_bytes).collect::<Vec<_>>());
    answer.map_or_else(|error| Either::B(StoreError { error }), Either::A)
}

impl ToNapiValue for Response {
    unsafe fn to_napi_value(env: sys::napi_env, response: Self) -> Result<sys::napi_value> {
        // SAFETY: the caller gives a live environment.
        unsafe {
            match response {
                Self::Nil => Null::to_napi_value(env, Null),
                Self::Ok => <&str>::to_napi_value(env, "OK"),
                Self::Integer(integer) => i64::to_napi_value(env, integer),
                Self::Bulk(bytes) => Text::to_napi_value(env, Text::concat(&[&bytes])),
                Self::Array(items) => Vec::to_napi_value(env, items),
            }
        }
    }
}
