// scope-registry.mjs [--upstream URL] TARBALL...: serves the packages as npm's registry would, on
// loopback, and any that `npm publish` sends it. A client that asks for somebody else's package is
// redirected upstream. It prints its address, and ends with its stdin.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { parseArgs } from 'node:util';

const { values, positionals: tarballs } = parseArgs({
  options: { upstream: { type: 'string' } },
  allowPositionals: true,
});

// Some package managers hold back a version that is only hours old.
const PUBLISHED = '2020-01-01T00:00:00.000Z';

const routes = new Map();

function serve(manifest, bytes) {
  const { name, version } = manifest;
  const path = `/${name}/-/${name.split('/').at(-1)}-${version}.tgz`;
  const dist = {
    tarball: address + path,
    shasum: createHash('sha1').update(bytes).digest('hex'),
    integrity: `sha512-${createHash('sha512').update(bytes).digest('base64')}`,
  };
  const packument = {
    name,
    'dist-tags': { latest: version },
    versions: { [version]: { ...manifest, dist } },
    time: { created: PUBLISHED, modified: PUBLISHED, [version]: PUBLISHED },
  };
  routes.set(path, ['application/octet-stream', bytes]);
  routes.set(`/${name}`, ['application/json', JSON.stringify(packument)]);
}

const server = createServer(async (request, response) => {
  const path = decodeURIComponent(request.url);
  if (request.method === 'PUT') {
    const { versions, _attachments } = await json(request);
    serve(Object.values(versions)[0], Buffer.from(Object.values(_attachments)[0].data, 'base64'));
    response.writeHead(201).end('{}');
  } else if (routes.has(path)) {
    const [type, body] = routes.get(path);
    response.writeHead(200, { 'content-type': type }).end(body);
  } else if (values.upstream && request.method === 'GET' && !/^\/@?proctable\b/.test(path)) {
    response.writeHead(302, { location: values.upstream.replace(/\/$/, '') + request.url }).end();
  } else {
    response.writeHead(404).end();
  }
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const address = `http://127.0.0.1:${server.address().port}`;

for (const tarball of tarballs) {
  const manifest = JSON.parse(execFileSync('tar', ['-xzOf', tarball, 'package/package.json']));
  serve(manifest, readFileSync(tarball));
}

console.log(address);
process.stdin.on('end', () => process.exit()).resume();
