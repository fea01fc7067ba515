//! Values as they cross. Strings cross as UTF-16, which keeps lone surrogates and is the quickest copy out of V8.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use napi::bindgen_prelude::*;
use napi::{check_status, sys};

use crate::canonical::Text;
use crate::defer::SessionId;
use crate::envelope::SealKeys;
use crate::host::{Failure, Operand, ValueId};

/// A string of fewer code units than this is read through the stack.
const SHORT: usize = 4096;

/// A string's length in UTF-16 code units, which is at most its length in bytes.
fn string_length(string: &Unknown) -> Result<usize> {
    let (raw, mut length) = (string.value(), 0);
    // SAFETY: the value is live in its scope. With no buffer, the call only measures.
    check_status!(unsafe { sys::napi_get_value_string_utf16(raw.env, raw.value, ptr::null_mut(), 0, &mut length) })?;
    Ok(length)
}

impl FromNapiValue for Text {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        // Most strings are short, and are read in one call. A full buffer means that there may be more.
        let (mut short, mut length) = (MaybeUninit::<[u16; SHORT]>::uninit(), 0);
        let short = short.as_mut_ptr().cast::<u16>();
        // SAFETY: the caller gives a live value of this environment, and the buffer is as long as it is said to be.
        check_status!(unsafe { sys::napi_get_value_string_utf16(env, value, short, SHORT, &mut length) })?;
        if length < SHORT - 1 {
            // SAFETY: Node has filled that many units.
            return Ok(Self::from_utf16(unsafe { slice::from_raw_parts(short, length) }));
        }
        // SAFETY: as above.
        length = string_length(&unsafe { Unknown::from_raw_unchecked(env, value) })?;
        let mut units = Vec::<u16>::with_capacity(length + 1);
        // SAFETY: the buffer has room for the string and a terminator, and Node says how many units it filled.
        unsafe {
            check_status!(sys::napi_get_value_string_utf16(env, value, units.as_mut_ptr(), length + 1, &mut length))?;
            units.set_len(length);
        }
        Ok(Self::from_utf16(&units))
    }
}

impl ToNapiValue for Text {
    unsafe fn to_napi_value(env: sys::napi_env, text: Self) -> Result<sys::napi_value> {
        if text.as_bytes().is_ascii() {
            let (bytes, length, mut value) = (text.as_bytes().as_ptr().cast(), text.len() as isize, ptr::null_mut());
            // SAFETY: the caller gives a live environment, and Node copies the bytes before it returns.
            check_status!(unsafe { sys::napi_create_string_latin1(env, bytes, length, &mut value) })?;
            return Ok(value);
        }
        if let Some(text) = text.as_str() {
            // SAFETY: the caller gives a live environment.
            return unsafe { <&str>::to_napi_value(env, text) };
        }
        let (units, mut value) = (text.to_utf16(), ptr::null_mut());
        // SAFETY: Node copies the units before it returns.
        check_status!(unsafe { sys::napi_create_string_utf16(env, units.as_ptr(), units.len() as isize, &mut value) })?;
        Ok(value)
    }
}

impl FromNapiValue for SessionId {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        // SAFETY: the caller gives a live value of this environment.
        let value = unsafe { Unknown::from_raw_unchecked(env, value) };
        match value.get_type()? {
            ValueType::Number => f64::from_unknown(value).map(Self::Number),
            _ => Text::from_unknown(value).map(Self::Text),
        }
    }
}

/// A seal key's bytes: a `Uint8Array`'s, or a string's in UTF-8.
pub struct KeyBytes(Vec<u8>);

impl FromNapiValue for KeyBytes {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        // SAFETY: the caller gives a live value of this environment.
        let value = unsafe { Unknown::from_raw_unchecked(env, value) };
        match value.get_type()? {
            ValueType::String => String::from_unknown(value).map(|key| Self(key.into())),
            _ => Uint8ArraySlice::from_unknown(value).map(|key| Self(key.to_vec())),
        }
    }
}

pub fn seal_keys(keys: Option<Vec<KeyBytes>>) -> std::result::Result<Option<SealKeys>, Failure> {
    Ok(keys.map(|keys| SealKeys::new(keys.into_iter().map(|key| key.0).collect())).transpose()?)
}

/// An argument for a JavaScript function. A value that JavaScript keeps crosses as its id.
pub enum Argument {
    Undefined,
    Index(u32),
    Number(f64),
    Text(Text),
    Static(&'static str),
}

impl ToNapiValue for Argument {
    unsafe fn to_napi_value(env: sys::napi_env, argument: Self) -> Result<sys::napi_value> {
        // SAFETY: the caller gives a live environment.
        unsafe {
            match argument {
                Self::Undefined => <()>::to_napi_value(env, ()),
                Self::Index(index) => u32::to_napi_value(env, index),
                Self::Number(number) => f64::to_napi_value(env, number),
                Self::Text(text) => Text::to_napi_value(env, text),
                Self::Static(text) => <&str>::to_napi_value(env, text),
            }
        }
    }
}

/// Crosses as the arguments of one call, which is several times quicker than an array.
pub struct Arguments(pub Vec<Argument>);

impl JsValuesTupleIntoVec for Arguments {
    #[expect(clippy::not_unsafe_ptr_arg_deref, reason = "the signature is napi's")]
    fn into_vec(self, env: sys::napi_env) -> Result<Vec<sys::napi_value>> {
        // SAFETY: napi calls this with the environment in which it is about to make the call.
        self.0.into_iter().map(|argument| unsafe { Argument::to_napi_value(env, argument) }).collect()
    }
}

/// The four operands of a callback, those not given being `undefined`.
macro_rules! operands {
    ($($operand:expr),*) => {{
        let mut given = [$($crate::bindings::value::Argument::from($operand)),*].into_iter();
        [(); 4].map(|()| given.next().unwrap_or($crate::bindings::value::Argument::Undefined))
    }};
}
pub(super) use operands;

impl From<f64> for Argument {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Argument {
    fn from(boolean: bool) -> Self {
        Self::Index(boolean.into())
    }
}

impl From<u32> for Argument {
    fn from(number: u32) -> Self {
        Self::Index(number)
    }
}

impl From<ValueId> for Argument {
    fn from(value_id: ValueId) -> Self {
        value_id.0.into()
    }
}

impl From<Text> for Argument {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Argument {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Operand> for Argument {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Text(text) => text.into(),
            Operand::ValueId(value_id) => value_id.into(),
        }
    }
}

impl<T: Into<Argument>> From<Option<T>> for Argument {
    fn from(argument: Option<T>) -> Self {
        argument.map_or(Self::Undefined, Into::into)
    }
}

/// What a synchronous function gives in place of its result when it refuses its input.
#[napi_derive::napi(object, object_from_js = false)]
pub struct Fault {
    pub code: &'static str,
    pub message: String,
}

pub fn or_fault<T>(result: std::result::Result<T, Failure>) -> Either<T, Fault> {
    match result {
        Ok(value) => Either::A(value),
        Err(Failure::Coded { code, message, .. }) => Either::B(Fault { code: code.as_str(), message }),
        Err(_) => unreachable!("a synchronous function has no host to throw"),
    }
}
