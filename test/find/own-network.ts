import { join } from 'node:path';
import { NEW_NAMESPACE, scenario } from '../support/scenario.js';
import { compiled } from './compiled.mjs';

/**
 * Runs a scenario with processes and a network of its own, so that every socket is the test's, and
 * a wildcard address means loopback alone. The body gets `serve(sockets, script)`, which starts
 * fixtures/sockets.c and then an actor, and `tryBind(protocol, address, port)`.
 */
export function withOwnNetwork(body, { under = NEW_NAMESPACE, inside = [], input = null } = {}) {
  const wrapped = `(tools) => {
    const { spawn, spawnSync } = tools.require('node:child_process');
    const program = ${JSON.stringify(compiled('sockets'))};
    const words = (sockets, script) => [...sockets.split(' '), '--', tools.ACTOR, ...script.split(' ')];
    return (${body})({
      ...tools,
      serve: (sockets, script = 'say ready', options) =>
        tools.listenTo(spawn(program, words(sockets, script), options)),
      tryBind: (...where) => spawnSync(program, words(where.join(' '), 'exit')).status === 0,
    });
  }`;
  const network = ['unshare', '--net', join(process.env.PROCTABLE_FIXTURES, 'loopback')];
  return scenario(wrapped, { under: [...network, ...under, ...inside], input });
}
