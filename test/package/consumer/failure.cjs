// Prints how each kind of call behaves when the addon cannot be loaded.
const proctable = require('proctable');

async function errorOf(call) {
  try {
    await call();
    return null;
  } catch ({ name, code, message }) {
    return { name, code, message };
  }
}

Promise.all([errorOf(proctable.snapshot), errorOf(proctable.snapshotAsync)]).then((errors) =>
  console.log(JSON.stringify({ ...proctable.capabilities(), errors })),
);
