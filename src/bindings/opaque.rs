//! A Rust value that JavaScript owns and hands back.
//!
//! napi's `External` does the same, but tracks each borrow with a reference and a table, which costs more than the
//! rest of a poll. A shared `Rc` needs no tracking.

use std::any::Any;
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use napi::bindgen_prelude::*;
use napi::check_status;

pub struct Opaque<T>(pub Rc<T>);

impl<T> Opaque<T> {
    pub fn new(value: T) -> Self {
        Self(Rc::new(value))
    }
}

unsafe extern "C" fn release(_: sys::napi_env, data: *mut c_void, _: *mut c_void) {
    // SAFETY: `data` is the box that `to_napi_value` leaked, and Node finalises it once, on its own thread.
    drop(unsafe { Box::from_raw(data.cast::<Rc<dyn Any>>()) });
}

impl<T: 'static> ToNapiValue for Opaque<T> {
    unsafe fn to_napi_value(env: sys::napi_env, opaque: Self) -> Result<sys::napi_value> {
        let (data, mut value) = (Box::into_raw(Box::<Rc<dyn Any>>::new(opaque.0)), ptr::null_mut());
        // SAFETY: the caller gives a live environment, which owns the box from here.
        check_status!(unsafe {
            sys::napi_create_external(env, data.cast(), Some(release), ptr::null_mut(), &mut value)
        })?;
        Ok(value)
    }
}

impl<T: 'static> FromNapiValue for Opaque<T> {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        let mut data = ptr::null_mut();
        // SAFETY: the addon's exports are private to `lib/`, which passes only externals made above. The box lives
        // as long as the value, which is an argument of the running call.
        let shared = unsafe {
            check_status!(sys::napi_get_value_external(env, value, &mut data))?;
            Rc::clone(&*data.cast::<Rc<dyn Any>>())
        };
        shared.downcast().map(Self).map_err(|_| Error::from_status(Status::InvalidArg))
    }
}
