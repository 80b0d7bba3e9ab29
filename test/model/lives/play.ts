import { setImmediate as microtasksDone } from 'node:timers/promises';
import { contain, killTree, spawnTree, track } from '../../../src/index.js';
import { pick, traitsOf } from '../histories/world.js';
import { Machine } from '../kernel/machine.js';
import { CONFIRM_MS, Judge } from './judge.js';

// Longer than any wait between two steps of a tree's end.
const QUIET_MS = 500;

const named = (names) => (names.length > 0 ? ({ name }) => names.includes(name) : undefined);

/** The owner of one tree, on a machine whose processes do as the life says. */
class Owner extends Machine {
  tree;
  judge;
  #call;
  #life;
  #abort = new AbortController();
  #starvedUntil = 0;
  /** When the last signal was sent. */
  #stirredAt = 0;
  #othersExitListeners = process.listeners('exit');

  constructor(name, call, life) {
    super(name);
    [this.#call, this.#life] = [call, life];
    const options = call === 'track' ? { leftovers: 'wait', timeout: 0 } : {};
    this.judge = new Judge(this, { ...life.options, ...options, isTracked: call === 'track' });
    this.spawn({ name: 'bystander' });
    this.system.fails = () => this.clock.now < this.#starvedUntil;
    this.system.on('signal', () => {
      this.#stirredAt = this.clock.now;
    });
    const block = this.system.block.bind(this.system);
    this.system.block = (ms) => this.judge.block(() => block(ms));
    this.system.launch = (parent) => {
      const consoleIs = life.isDetached ? 'none' : 'own';
      const root = parent.fork(traitsOf({ manner: life.manner, consoleIs }, this.clock));
      if (life.isDetached) root.setsid();
      for (const traits of life.children) root.fork(traitsOf(traits, this.clock));
      this.judge.onStart(root);
      return root;
    };
  }

  async live() {
    const { judge, system } = this;
    const { start, steps } = this.#life;
    this.#makeTree();
    if (start !== 'late') this.#takeUpOffer();
    // Its `wait` may be over at once, and is to be judged before anything else happens.
    if (this.#call === 'track') await microtasksDone();
    for (const [index, step] of steps.entries()) {
      if (step.act) this.#act(step);
      else this.clock.after(step.lagMs, () => this.#befall(step));
      if (this.kernel.caller.isDead) {
        this.clock.pass(3 * QUIET_MS);
        return judge.afterOwner();
      }
      if (start === 'late' && index === 0) this.#takeUpOffer();
      if (step.pauseMs > 0) await microtasksDone();
      await this.idle(step.pauseMs);
    }
    if (start === 'late' && steps.length === 0) this.#takeUpOffer();
    await this.#settle();
    judge.atRest();
    // Whatever has not ended by now ends by itself: the command, those that were not spared, all.
    system.command?.exit();
    await this.#settle();
    judge.atRest();
    for (const it of judge.members()) if (!judge.mustLive(it)) it.exit();
    await this.#settle();
    judge.afterDoomed();
    for (const it of judge.members()) it.exit();
    await this.#settle();
    judge.afterAll();
  }

  async #settle() {
    this.#stirredAt = this.clock.now;
    await microtasksDone();
    while (this.clock.now < Math.max(this.#stirredAt, this.#starvedUntil) + QUIET_MS) {
      await this.idle(QUIET_MS / 4);
    }
  }

  #makeTree() {
    const { system, judge } = this;
    const { mostProcesses, asks, excludeRoot, spares, ...given } = this.#life.options;
    const { leftovers, lingerMs, timeout, ...common } = given;
    const options = {
      ...common,
      signal: this.#abort.signal,
      pollMs: 50,
      limits: mostProcesses ? { processes: mostProcesses } : undefined,
      ask: asks === 'none' ? undefined : () => asks === 'exit' && system.command.exit(),
      askMs: 30,
      confirmMs: CONFIRM_MS,
      includeRoot: !excludeRoot,
      spare: named(spares ? ['precious'] : []),
    };
    if (this.#call === 'track') {
      const { pid } = system.start(this.kernel.caller);
      this.tree = track(pid, { ...options, killOnExit: true, killOnSignal: false });
    } else {
      this.tree = { spawnTree, contain }[this.#call]('root', {
        ...options,
        leftovers,
        lingerMs,
        timeout,
      });
    }
    judge.awaitEnd(this.tree);
  }

  #takeUpOffer() {
    if (this.#call !== 'contain') return;
    const { system, kernel } = this;
    const { start } = this.#life;
    if (start === 'fail') system.startFailure = Object.assign(new Error(), { code: 'ENOENT' });
    // A spawn needs descriptors too.
    this.#starvedUntil = 0;
    const spawned = system.container.spawn();
    if (start !== 'spawn' || kernel.is('win32')) this.tree.attach({ pid: spawned?.pid });
  }

  #act({ act, excludeRoot, spares, forMs, timersFirst }) {
    const { tree, judge, clock, kernel } = this;
    const names = this.#life.options.spares ? ['precious', 'favourite'] : ['favourite'];
    const options = {
      ...(excludeRoot && { includeRoot: false }),
      ...(spares && { spare: named(names) }),
    };
    const kill = (call) => judge.onKill({ excludeRoot, spares }, call);
    const acts = {
      kill: () => kill(() => tree.kill(options)),
      killTree: () => kill(() => killTree([tree], options)),
      killSync: () => kill(() => judge.block(() => tree.killSync(options))),
      abort: () => {
        judge.onAbort();
        this.#abort.abort();
      },
      block: () => {
        judge.block(() => clock.pass(forMs));
        if (timersFirst) this.runTimers();
      },
      look: () => clock.now < this.#starvedUntil || judge.mayFail(() => tree.members()),
      // That removes the listener which `result` had added, so an abort would be thrown.
      deafen: () => tree.child?.removeAllListeners().on('error', () => {}),
      reuse: () => {
        const freed = kernel.born.findLast(({ pid }) => kernel.isFree(pid));
        if (freed) judge.stall(() => this.reuse(freed.pid).setsid().fork({ name: 'stranger' }));
      },
      release: () => {
        judge.onRelease();
        tree.release();
      },
      exit: () => {
        const ours = process
          .listeners('exit')
          .filter((it) => !this.#othersExitListeners.includes(it));
        judge.onOwnersEnd('exit');
        // What a tree does on exit needs descriptors, and it says so on stderr if it has none.
        this.system.fails = () => false;
        for (const listener of ours) listener(0);
        kernel.caller.exit();
      },
      die: () => {
        judge.onOwnersEnd('die');
        kernel.caller.exit();
      },
    };
    acts[act]();
  }

  #befall({ deed, who, traits, forMs }) {
    const running = this.judge.members().filter(({ state }) => state === 'running');
    // With a SIGSTOP in force a process does nothing.
    const actor = pick(
      running.filter(({ stop }) => !stop),
      who,
    );
    const fork = () => actor?.fork(traitsOf(traits, this.clock));
    const deeds = {
      fork,
      end: () => this.system.command?.stop ?? this.system.command?.exit(),
      exit: () => actor?.exit(),
      daemonize: () => fork()?.setsid().parent.exit(),
      setsid: () => actor?.setsid(),
      lead: () => actor?.setpgid(),
      starve: () => {
        this.#starvedUntil = this.clock.now + forMs;
      },
    };
    deeds[deed]();
  }
}

/** Plays the life of a tree that `call` makes, and returns the promises that were broken. */
export async function play(system, call, life) {
  const owner = new Owner(system, call, life);
  try {
    await owner.live();
    return [...owner.judge.broken];
  } finally {
    // Only to take its listener off the real process.
    owner.tree?.release();
  }
}
