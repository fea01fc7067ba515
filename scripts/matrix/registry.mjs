// Serves the staged packages from a registry on loopback, so that each package manager picks a platform's package
// just as it will from the real one.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { pack, root, run } from "./shell.mjs";

export async function publishLocally() {
  await run(root, ["node", "scripts/stage.mjs", "--allow-missing"]);
  /** @type {Map<string, string | Buffer>} */
  const routes = new Map();
  const server = createServer((request, response) => {
    const body = routes.get(decodeURIComponent(request.url ?? ""));
    const type = typeof body === "object" ? "application/octet-stream" : "application/json";
    response.writeHead(body ? 200 : 404, { "content-type": type, connection: "close" }).end(body ?? "{}");
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

  for (const folder of readdirSync(join(root, "dist")).map((name) => join(root, "dist", name))) {
    const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const { name, version } = manifest;
    const [tarball, path] = [readFileSync(await pack(folder)), `/${name}/-/${name.split("/")[1]}-${version}.tgz`];
    const dist = { tarball: url + path, integrity: `sha512-${createHash("sha512").update(tarball).digest("base64")}` };
    // Some package managers hold back a version until it is some days old.
    const time = { [version]: new Date(0) };
    routes.set(path, tarball);
    routes.set(
      `/${name}`,
      JSON.stringify({ name, time, "dist-tags": { latest: version }, versions: { [version]: { ...manifest, dist } } }),
    );
  }
  return url;
}
