// Real Next.js: a standalone build, run where the project no longer exists.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { before, it } from 'node:test';
import { checkout, exercise, installProject, newFolder, run, tarball } from './support.mjs';

const page = fs.readFileSync(join(checkout, 'docs', 'bundling.md'), 'utf8');
const external = JSON.parse(/serverExternalPackages: (\[.+\])/.exec(page)[1].replaceAll("'", '"'));

const ROUTE = `import * as proctable from 'proctable';
import treeKill from 'proctable/tree-kill';
import { everything } from '../everything.cjs';

export const dynamic = 'force-dynamic';
export const GET = async () => new Response(await everything({ ...proctable, treeKill }));
`;

// Prints the page. The server is its child, and ends with the PID namespace if nothing else ends it.
const CLIENT = `const probe = net.createServer().listen(0, '127.0.0.1', async () => {
  const { port } = probe.address();
  await new Promise((closed) => probe.close(closed));
  const env = { ...process.env, PORT: port, HOSTNAME: '127.0.0.1' };
  const server = child_process.spawn('node', [process.argv[1]], { env, stdio: ['ignore', 'pipe', 2] });
  await new Promise((ready) => server.stdout.on('data', (text) => /Ready/.test(text) && ready()));
  console.log(await (await fetch('http://127.0.0.1:' + port)).text());
  server.kill('SIGKILL');
});`;

let project;
before(() => {
  project = installProject([tarball, 'next@16', 'react', 'react-dom']);
  fs.mkdirSync(join(project, 'app'));
  fs.writeFileSync(join(project, 'app/route.js'), ROUTE);
  // Next.js would install TypeScript for it.
  fs.rmSync(join(project, 'types.ts'));
});

for (const [name, flags, config] of [
  ['Turbopack, with no set-up', [], {}],
  ['Turbopack, as an external', [], { serverExternalPackages: external }],
  ['webpack, as an external', ['--webpack'], { serverExternalPackages: external }],
]) {
  it(name, () => {
    const settings = JSON.stringify({ output: 'standalone', ...config });
    fs.writeFileSync(join(project, 'next.config.js'), `module.exports = ${settings};`);
    const log = run(project, 'npx', ['next', 'build', ...flags], { NEXT_TELEMETRY_DISABLED: '1' });
    assert.doesNotMatch(log, /warning/i);

    const deployed = newFolder('deployed');
    fs.renameSync(join(project, '.next/standalone'), deployed);
    fs.rmSync(join(project, '.next'), { recursive: true });
    // A path that the tracer cannot work out makes it take the whole project.
    assert(!fs.existsSync(join(deployed, 'keeper.cjs')));
    fs.renameSync(project, `${project}.away`);
    try {
      const result = exercise('/', 'node', ['--eval', CLIENT, join(deployed, 'server.js')]);
      assert.deepEqual(result, { containment: 'kernel' });
    } finally {
      fs.renameSync(`${project}.away`, project);
    }
  });
}
