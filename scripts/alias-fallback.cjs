// Packed in every alias, so that an override never breaks a system on which the original worked.
// Neither the addon nor the original is loaded until the alias is first used.
'use strict';

const { identify } = require('proctable');

/** What keeps the addon from loading, such as a test's mock of `fs`, may keep the original too. */
function ifUsable(loadOriginal) {
  try {
    const original = loadOriginal();
    return typeof original === 'function' ? original : undefined;
  } catch {
    return undefined;
  }
}

/** A function in the shape of `dropIn`, which stands for the original if the addon cannot load. */
function withFallback(dropIn, loadOriginal) {
  let chosen;
  function choose() {
    if (chosen) return chosen;
    try {
      identify(process.pid);
      chosen = dropIn;
    } catch (error) {
      // Any other fault may pass, so it settles nothing. The drop-in reports it in its own way.
      if (error.code !== 'ERR_DLOPEN_FAILED') return dropIn;
      chosen = ifUsable(loadOriginal);
    }
    return chosen ?? dropIn;
  }

  const alias = (...args) => choose()(...args);
  for (const key of ['name', 'length']) Object.defineProperty(alias, key, { value: dropIn[key] });
  for (const [key, value] of Object.entries(dropIn)) {
    if (value === dropIn) alias[key] = alias;
    else if (typeof value === 'function') alias[key] = (...args) => choose()[key](...args);
    else {
      Object.defineProperty(alias, key, {
        __proto__: null,
        enumerable: true,
        configurable: true,
        get: () => choose()[key],
        set: (replacement) => Reflect.set(choose(), key, replacement),
      });
    }
  }
  return alias;
}

/** The default export of an ES module, which Node 20 cannot always `require`. It answers later. */
function whenImported(importing) {
  return (...args) => {
    const callback = args.find((argument) => typeof argument === 'function');
    const answer = importing.then((original) => original.default(...args), callback);
    return callback ? undefined : answer;
  };
}

/**
 * pstree.remy looks for `ps` in the background once it is loaded. A call that comes before the answer
 * crashes if there is none, unless NO_PS is set, and here the first call follows the load at once.
 */
function knowingOfPs(psTree) {
  if (require('node:child_process').spawnSync('ps', { stdio: 'ignore' }).status === 0)
    return psTree;
  function withoutPs(...args) {
    if (process.env.NO_PS) return psTree(...args);
    process.env.NO_PS = '1';
    try {
      return psTree(...args);
    } finally {
      delete process.env.NO_PS;
    }
  }
  return Object.assign(withoutPs, { hasPS: false });
}

module.exports = { withFallback, whenImported, knowingOfPs };
