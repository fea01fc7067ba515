//! Joins the Lua modules of `src/waits/lua/` into the one script that Redis gets.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const LUA: &str = "src/waits/lua";

/// Redis has no `require`. This one runs a module when it is first asked for, so a script pays only for what it uses.
/// The modules are the branches of one function, since a function for each would be made anew in every run.
const HEAD: &str = "local modules, require = {}, nil
local function load(module_name)
";
const TAIL: &str = "end
function require(name)
local module = modules[name] or load(name)
modules[name] = module
return module
end
return require('main')
";

fn main() -> io::Result<()> {
    napi_build::setup();
    println!("cargo::rerun-if-changed={LUA}");
    let mut script = String::from(HEAD);
    for folder in ["", "operations/"] {
        let entries = fs::read_dir(Path::new(LUA).join(folder))?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<PathBuf>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "lua"));
        paths.sort();
        for path in paths {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let code = presized(&name, &without_comments(&path)?);
            script += &format!("if module_name == '{folder}{name}' then\n{code}end\n");
        }
    }
    script += TAIL;
    fs::write(Path::new(&env::var("OUT_DIR").map_err(io::Error::other)?).join("waits.lua"), script)
}

/// The script is sent to every server that lacks it, so it leaves out the lines that only a reader needs.
fn without_comments(path: &Path) -> io::Result<String> {
    let source = fs::read_to_string(path)?;
    let code = source.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("--"));
    Ok(code.flat_map(|line| [line, "\n"]).collect())
}

/// Gives a module's table room for all its functions from the start, which saves growing it several times in every run.
/// Lua sizes a table by the number of fields in its constructor, and a field that is `nil` leaves nothing in it.
fn presized(name: &str, code: &str) -> String {
    let (constructor, functions) = (format!("local {name} = {{"), code.matches(&format!("function {name}.")).count());
    code.replacen(&constructor, &format!("{constructor}{}", "_ = nil,".repeat(functions)), 1)
}
