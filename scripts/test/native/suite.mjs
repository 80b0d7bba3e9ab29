// suite.mjs NODE FILTER...: runs tests in the sandbox, with NODE for vitest's workers. vitest itself
// has nothing to gain from a sanitizer, and would be slowed by it. The workers are slow enough
// without sharing the cores, so files run one at a time.
import { runSandboxed } from '../sandbox.mjs';

const [node, ...filters] = process.argv.slice(2);
const useNode = `data:text/javascript,${encodeURI(`process.execPath = ${JSON.stringify(node)}`)}`;
const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--no-file-parallelism', ...filters];
process.exitCode = runSandboxed([process.execPath, '--import', useNode, ...vitest]);
