// Prints the wall and CPU time of this program's first kill, of a tree of 100.
import { killTree } from '../dist/index.mjs';
import { startTree } from './crowd.mjs';

const { pid } = await startTree(100);
const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
await killTree(pid);
const ms = performance.now() - began;
const { user, system } = process.cpuUsage(cpuBefore);
console.log(JSON.stringify({ ms, cpuMs: (user + system) / 1000 }));
