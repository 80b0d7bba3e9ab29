// Runs the real concurrently and nodemon, which end their commands through tree-kill and
// pstree.remy. Prints whether each had loaded our addon, and whether its command's child died.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { readFileSync } = require('node:fs');
const { createInterface } = require('node:readline');
const { waitForExit } = require('proctable');

// The child announces itself, and would outlive a signal to the command alone.
const COMMAND = "sh -c 'echo child $$; exec sleep 600'; true";

function start(name, args) {
  const supervisor = spawn(`node_modules/.bin/${name}`, args, { stdio: ['pipe', 'pipe', 2] });
  const lines = createInterface({ input: supervisor.stdout })[Symbol.asyncIterator]();
  const heard = [];
  async function next(label) {
    for (;;) {
      const index = heard.findIndex(([word]) => word === label);
      if (index >= 0) return Number(heard.splice(index, 1)[0][1]);
      const { value, done } = await lines.next();
      if (done) throw new Error(`${name} ended early`);
      heard.push(value.trim().split(' '));
    }
  }
  const usesAddon = () =>
    /proctable[.\w]*\.node/.test(readFileSync(`/proc/${supervisor.pid}/maps`));
  return { supervisor, next, usesAddon };
}

async function dies(pid) {
  await waitForExit(pid, { signal: AbortSignal.timeout(30_000) });
  try {
    return /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch {
    return true;
  }
}

async function concurrently() {
  // The second command ends at a line of input, and the third keeps concurrently there to be seen.
  const commands = [COMMAND, 'read line', "trap '' TERM; echo stubborn $$; exec sleep 600"];
  const flags = ['--kill-others', '--handle-input', '--default-input-target=1', '--prefix=none'];
  const { supervisor, next, usesAddon } = start('concurrently', [...flags, ...commands]);
  const [child, stubborn] = [await next('child'), await next('stubborn')];
  supervisor.stdin.write('go\n');
  const result = { died: await dies(child), usesAddon: usesAddon() };
  process.kill(stubborn, 'SIGKILL');
  supervisor.stdin.end();
  await once(supervisor, 'exit');
  return result;
}

async function nodemon() {
  const { supervisor, next, usesAddon } = start('nodemon', ['--quiet', '--exec', COMMAND]);
  const first = await next('child');
  supervisor.stdin.write('rs\n');
  const second = await next('child');
  const result = { died: await dies(first), usesAddon: usesAddon() };
  supervisor.kill('SIGINT');
  result.died &&= await dies(second);
  return result;
}

(async () => {
  console.log(JSON.stringify({ concurrently: await concurrently(), nodemon: await nodemon() }));
})();
