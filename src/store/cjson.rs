//! The `cjson` library that Redis gives its scripts, with its habits: 14 digits, and `{}` for any empty table.

use mlua::{Error, Lua, LuaString, Result, Table, Value};
use serde_json::Value as Json;

use super::interpreter::sequence;

pub fn library(lua: &Lua) -> Result<Table> {
    let encode = |lua: &Lua, value: Value| {
        let mut json = Vec::with_capacity(512);
        write(&value, &mut json)?;
        lua.create_string(json)
    };
    let decode =
        |lua: &Lua, json: LuaString| read(lua, serde_json::from_slice(&json.as_bytes()).map_err(Error::runtime)?);
    lua.create_table_from([("encode", lua.create_function(encode)?), ("decode", lua.create_function(decode)?)])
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

fn write(value: &Value, json: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Nil | Value::LightUserData(_) => json.extend(b"null"),
        Value::Boolean(boolean) => json.extend(if *boolean { "true" } else { "false" }.bytes()),
        Value::Integer(number) => write_number(*number as f64, json)?,
        Value::Number(number) => write_number(*number, json)?,
        // Only here can a lone surrogate reach a script: a real client replaces it on the way.
        Value::String(string) => serde_json::to_writer(json, &string.to_string_lossy()).map_err(Error::runtime)?,
        Value::Table(table) => {
            let is_array = table.raw_len() > 0;
            let (opening, closing) = if is_array { (b'[', b']') } else { (b'{', b'}') };
            let start = json.len() + 1;
            json.push(opening);
            table.for_each(|name: Value, item: Value| {
                if json.len() > start {
                    json.push(b',');
                }
                if !is_array {
                    write(&name, json)?;
                    json.push(b':');
                }
                write(&item, json)
            })?;
            json.push(closing);
        }
        other => return Err(Error::runtime(format!("Cannot serialise {}", other.type_name()))),
    }
    Ok(())
}

fn write_number(number: f64, json: &mut Vec<u8>) -> Result<()> {
    if !number.is_finite() {
        return Err(Error::runtime("Cannot serialise number: must not be NaN or Inf"));
    }
    let is_exact = number.fract() == 0.0 && number.abs() < 1e14;
    let rounded = if is_exact { number } else { format!("{number:.13e}").parse().map_err(Error::runtime)? };
    json.extend(ryu_js::Buffer::new().format(rounded).bytes());
    Ok(())
}
