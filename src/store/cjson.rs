//! The `cjson` library that Redis gives its scripts. Ours only decode.

use mlua::{Error, Lua, LuaString, Result, Table, Value};
use serde_json::Value as Json;

use super::interpreter::sequence;

pub fn library(lua: &Lua) -> Result<Table> {
    let decode =
        |lua: &Lua, json: LuaString| read(lua, serde_json::from_slice(&json.as_bytes()).map_err(Error::runtime)?);
    lua.create_table_from([("decode", lua.create_function(decode)?)])
}

/// Every number becomes a float, which is what a Lua 5.4 server may make of it.
fn read(lua: &Lua, json: Json) -> Result<Value> {
    Ok(match json {
        Json::Null => Value::NULL,
        Json::Bool(boolean) => Value::Boolean(boolean),
        Json::Number(number) => Value::Number(number.as_f64().unwrap_or(f64::NAN)),
        Json::String(string) => Value::String(lua.create_string(string)?),
        Json::Array(items) => Value::Table(sequence(lua, items.into_iter().map(|item| read(lua, item)))?),
        Json::Object(members) => {
            let members = members.into_iter().map(|(name, value)| Ok((name, read(lua, value)?)));
            Value::Table(lua.create_table_from(members.collect::<Result<Vec<_>>>()?)?)
        }
    })
}
