// A stand-in passes on its command's status and the signals that it is sent, and its keeper ends a
// daemon once the command has ended.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { contain, identify, status } = require('proctable');

const SCRIPT = `(setsid env -i /bin/sh -c 'echo $$; exec /bin/sleep 60' &); read line; exit 7`;

async function endBy(end) {
  const tree = contain('/bin/sh', ['-c', SCRIPT]);
  const standIn = spawn(tree.command, tree.args, { stdio: ['pipe', 'pipe', 'inherit'] });
  tree.attach(standIn);
  const [announcement] = await once(standIn.stdout, 'data');
  const daemon = identify(Number(String(announcement)));
  const [exit, report] = await Promise.all([once(standIn, 'exit'), end(standIn, tree)]);
  await tree.wait();
  assert.match(status(daemon), /^(gone|zombie|reused)$/);
  return { exit, report };
}

async function main() {
  assert.deepEqual((await endBy((standIn) => standIn.stdin.end())).exit, [7, null]);
  assert.deepEqual((await endBy((standIn) => standIn.kill('SIGUSR2'))).exit, [null, 'SIGUSR2']);
  const { containment } = (await endBy((_standIn, tree) => tree.kill())).report;
  console.log(JSON.stringify({ containment }));
}

main();
