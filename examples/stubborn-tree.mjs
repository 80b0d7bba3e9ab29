// Starts a tree that ignores SIGTERM, prints it from a snapshot, kills it, and prints the report.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { killTree, snapshot } from 'proctable';

/**
 * Runs this file again as one process of the tree, and resolves when those below it are ready.
 * @param {number} depth
 */
async function start(depth) {
  const child = fork(fileURLToPath(import.meta.url), [String(depth)], { detached: true });
  await once(child, 'message');
  return child;
}

/** @param {number} depth */
async function beStubborn(depth) {
  if (depth > 0) process.on('SIGTERM', () => {}); // only the leaves go quietly
  setTimeout(() => process.exit(), 30_000);
  if (depth > 0) await Promise.all([start(depth - 1), start(0)]);
  process.send?.('ready');
}

async function main() {
  const root = await start(2);

  const table = snapshot({ root });
  console.log('The tree:');
  for (const row of table) {
    if (row.pid === root.pid) print(table, row, '  ');
  }

  const { processes, escalated, durationMs } = await killTree(root, { graceMs: 500 });
  console.log(`\nProven dead after ${Math.round(durationMs)} ms (escalated: ${escalated}):`);
  for (const { pid, name, outcome } of processes) console.log(`  ${pid} ${name}: ${outcome}`);
}

/**
 * @param {import('proctable').ProcessTable} table
 * @param {import('proctable').ProcessRow} row
 * @param {string} indent
 */
function print(table, row, indent) {
  console.log(`${indent}${row.pid} ${row.name}`);
  for (const child of table.children(row)) print(table, child, `${indent}  `);
}

await (process.argv[2] ? beStubborn(Number(process.argv[2])) : main());
