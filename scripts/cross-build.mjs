// Builds a Linux binary, such as linux-arm64-gnu, into the folder given. It needs zig, cargo-zigbuild and the target's
// standard library. zig compiles the embedded Lua, and links against an old glibc whatever this machine has.
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";

const OLDEST_GLIBC = 28;

const [name, folder = "."] = process.argv.slice(2);
const [, arch, libc] = /^linux-(x64|arm64)-(gnu|musl)$/.exec(name) ?? [];
if (!arch) throw new Error("Usage: node scripts/cross-build.mjs linux-(x64|arm64)-(gnu|musl) [folder]");

const triple = `${arch === "x64" ? "x86_64" : "aarch64"}-unknown-linux-${libc}`;
const target = libc === "gnu" ? `${triple}.2.${OLDEST_GLIBC}` : triple;
// Rust links musl statically by default, which a shared library cannot.
const env = libc === "musl" ? { ...process.env, RUSTFLAGS: "-C target-feature=-crt-static" } : process.env;
execFileSync("cargo", ["zigbuild", "--release", "--locked", "--target-dir", "target/cross", "--target", target], {
  env,
  stdio: "inherit",
});

const built = `target/cross/${triple}/release/libadjudicate_runtime.so`;
const needed = Array.from(readFileSync(built, "latin1").matchAll(/GLIBC_2\.(\d+)/g), ([, minor]) => Number(minor));
if (needed.some((minor) => minor > OLDEST_GLIBC)) throw new Error(`The binary needs glibc 2.${Math.max(...needed)}`);
copyFileSync(built, join(folder, `adjudicate-runtime.${name}.node`));
