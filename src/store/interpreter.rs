//! Runs scripts as Redis does: with `KEYS`, `ARGV`, `redis` and `cjson`, and with no other global.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use mlua::{Error, Function, Lua, LuaOptions, MultiValue, Result, StdLib, Table, Value};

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
            Ok(Self { call_script: lua.load(PRELUDE).call(pcall)?, lua, compiled: RefCell::default() })
        };
        start().expect("Lua fails to start only without memory")
    }

    pub fn run(&self, script: &'static Script, keys: &[&[u8]], arguments: &[&[u8]]) -> Answer {
        let strings = |texts: &[&[u8]]| {
            let strings = texts.iter().map(|text| self.lua.create_string(text));
            self.lua.create_sequence_from(strings.collect::<Result<Vec<_>>>()?)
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

/// `redis.pcall`. A number becomes the text that Lua makes of it, so under Lua 5.4 a float is no integer.
fn command(lua: &Lua, keyspace: &mut Keyspace, words: MultiValue) -> Result<Value> {
    let refusal = || Error::runtime("Lua redis lib command arguments must be strings or integers");
    let texts = words.into_iter().map(|word| Ok(lua.coerce_string(word)?.ok_or_else(refusal)?.as_bytes()));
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
        Response::Array(items) => {
            let items = items.into_iter().map(|item| to_lua(lua, item)).collect::<Result<Vec<_>>>()?;
            Value::Table(lua.create_sequence_from(items)?)
        }
    })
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
