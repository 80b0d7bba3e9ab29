// scope-registry.mjs TARBALL...: serves the packages as npm's registry would, on loopback. It prints
// its address, and ends with its stdin.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename } from 'node:path';

const routes = new Map();
const server = createServer((request, response) => {
  const body = routes.get(decodeURIComponent(request.url));
  response.writeHead(body ? 200 : 404).end(body);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const address = `http://127.0.0.1:${server.address().port}`;

for (const tarball of process.argv.slice(2)) {
  const bytes = readFileSync(tarball);
  const manifest = JSON.parse(execFileSync('tar', ['-xzOf', tarball, 'package/package.json']));
  const { name, version } = manifest;
  const path = `/${name}/-/${basename(tarball)}`;
  const dist = { tarball: address + path, shasum: createHash('sha1').update(bytes).digest('hex') };
  const versions = { [version]: { ...manifest, dist } };
  routes.set(path, bytes);
  routes.set(`/${name}`, JSON.stringify({ name, 'dist-tags': { latest: version }, versions }));
}

console.log(address);
process.stdin.on('end', () => process.exit()).resume();
