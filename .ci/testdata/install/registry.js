// registry.js TARBALL... serves npm packages on a free port of loopback, and prints its URL.
// It ends when its stdin closes.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");

const routes = new Map();
const server = http.createServer((request, response) => {
  const body = routes.get(decodeURIComponent(request.url));
  response.writeHead(body ? 200 : 404).end(body);
});
server.listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  for (const file of process.argv.slice(2)) {
    const manifest = JSON.parse(execFileSync("tar", ["-xzOf", file, "package/package.json"]));
    const { name, version } = manifest;
    manifest.dist = { tarball: `${url}/${name}.tgz` };
    routes.set(`/${name}.tgz`, fs.readFileSync(file));
    routes.set(`/${name}`, JSON.stringify({ name, "dist-tags": { latest: version }, versions: { [version]: manifest } }));
  }
  console.log(url);
});
process.stdin.resume().on("end", () => process.exit());
