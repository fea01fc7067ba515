//! Runs scripts as Redis does: with `KEYS`, `ARGV`, `redis` and `cjson`, and with no other global.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use mlua::{Error, Function, Lua, LuaOptions, LuaString, MultiValue, Result, StdLib, Table, Value};
use sha1::{Digest, Sha1};

use super::keyspace::Keyspace;
use super::{Answer, Response, cjson, commands};
use crate::host::Script;

/// It is given `redis.pcall`, and gives the function that calls a script.
const PRELUDE: &str = include_str!("prelude.lua");

pub struct Interpreter {
    lua: Lua,
    call_script: Function,
    /// By the script's digest.
    compiled: RefCell<HashMap<&'static str, Function>>,
}

impl Interpreter {
    pub fn new(keyspace: Rc<RefCell<Keyspace>>) -> Self {
        let start = || -> Result<Self> {
            let lua = Lua::new_with(StdLib::STRING | StdLib::TABLE | StdLib::MATH, LuaOptions::default())?;
            lua.globals().set("cjson", cjson::library(&lua)?)?;
            let pcall = lua.create_function(move |lua, words| command(lua, &mut keyspace.borrow_mut(), words))?;
            let call_script = lua.load(PRELUDE).call(pcall)?;
            let sha1hex = lua.create_function(|_, text: LuaString| Ok(hex::encode(Sha1::digest(&*text.as_bytes()))))?;
            lua.globals().get::<Table>("redis")?.set("sha1hex", sha1hex)?;
            Ok(Self { call_script, lua, compiled: RefCell::default() })
        };
        start().expect("Lua fails to start only without memory")
    }

    pub fn run(&self, script: &'static Script, keys: &[&[u8]], arguments: &[&[u8]]) -> Answer {
        let strings = |texts: &[&[u8]]| {
            sequence(&self.lua, texts.iter().map(|text| self.lua.create_string(text).map(Value::String)))
        };
        let run = || from_lua(self.call_script.call((self.compile(script)?, strings(keys)?, strings(arguments)?))?);
        run().unwrap_or_else(|error| Err(format!("ERR {error}")))
    }

    fn compile(&self, script: &'static Script) -> Result<Function> {
        if let Some(function) = self.compiled.borrow().get(script.sha()) {
            return Ok(function.clone());
        }
        let function = self.lua.load(script.source).set_name("@user_script").into_function()?;
        self.compiled.borrow_mut().insert(script.sha(), function.clone());
        Ok(function)
    }
}

/// `redis.pcall`. A whole number becomes the text that Lua makes of it, so under Lua 5.4 a float is no integer.
fn command(lua: &Lua, keyspace: &mut Keyspace, words: MultiValue) -> Result<Value> {
    let refusal = || Error::runtime("Lua redis lib command arguments must be strings or integers");
    let text = |word| match word {
        // Lua 5.1 would keep 14 digits, and Redis keeps them all.
        Value::Integer(integer) => lua.create_string(integer.to_string()),
        Value::Number(number) if number.fract() != 0.0 => lua.create_string(number.to_string()),
        word => lua.coerce_string(word)?.ok_or_else(refusal),
    };
    let texts = words.into_iter().map(|word| Ok(text(word)?.as_bytes()));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    match commands::execute(keyspace, &texts.iter().map(|text| &**text).collect::<Vec<_>>()) {
        Ok(response) => to_lua(lua, response),
        Err(message) => lua.create_table_from([("err", message)]).map(Value::Table),
    }
}

fn to_lua(lua: &Lua, response: Response) -> Result<Value> {
    Ok(match response {
        Response::Nil => Value::Boolean(false),
        Response::Ok => Value::Table(lua.create_table_from([("ok", "OK")])?),
        Response::Integer(integer) => Value::Integer(integer as mlua::Integer),
        Response::Bulk(bytes) => Value::String(lua.create_string(bytes)?),
        Response::Array(items) => Value::Table(sequence(lua, items.into_iter().map(|item| to_lua(lua, item)))?),
    })
}

/// Takes one item at a time, because Rust can hold only some 8,000 values of Lua 5.1 at once.
pub(super) fn sequence(lua: &Lua, items: impl ExactSizeIterator<Item = Result<Value>>) -> Result<Table> {
    let table = lua.create_table_with_capacity(items.len(), 0)?;
    for (index, item) in items.enumerate() {
        table.raw_seti(index + 1, item?)?;
    }
    Ok(table)
}

fn from_lua(value: Value) -> Result<Answer> {
    Ok(Ok(match value {
        Value::Boolean(true) => Response::Integer(1),
        Value::Integer(integer) => Response::Integer(integer),
        Value::Number(number) => Response::Integer(number as i64),
        Value::String(string) => Response::Bulk(string.as_bytes().to_vec()),
        Value::Table(table) => return from_table(&table),
        _ => Response::Nil,
    }))
}

fn from_table(table: &Table) -> Result<Answer> {
    if let Some(message) = table.raw_get("err")? {
        return Ok(Err(message));
    }
    let items = table.sequence_values().map(|item| from_lua(item?));
    Ok(items.collect::<Result<std::result::Result<_, _>>>()?.map(Response::Array))
}
