import { forkStandIn } from '../kernel/container.js';
import { forkKeeper } from '../kernel/keeper.js';
import { Machine } from '../kernel/machine.js';
import { STREAM } from './debts.js';

const MANNERS = {
  die: 'die',
  ignore: 'ignore',
  slow: (self, _signal, clock) => clock.after(8, () => self.stopped || self.exit()),
  /** Leaves a helper behind to clean up. */
  helper: (self) => {
    self.fork({ onSignal: 'ignore' });
    self.exit();
  },
};

export function traitsOf({ manner, precious, isCmd, ...traits }, clock) {
  const act = MANNERS[manner];
  const onSignal = typeof act === 'string' ? act : (self, it) => act(self, it, clock);
  const plainName = isCmd ? 'cmd.exe' : 'process';
  return { name: precious ? 'precious' : plainName, ...traits, onSignal };
}

export function pick(choices, index) {
  return choices[index % choices.length];
}

/** A machine on which a history is played out. */
export class World extends Machine {
  /** Whether time has leapt during the call, as it does while the PIDs come round. */
  hasStalled = false;
  /** Whether the PIDs may seem to have come round since the root was born. */
  hasLapped = false;
  /** Of a tracked tree. Any other kill is all that its history holds. */
  killBeganAt = Number.POSITIVE_INFINITY;
  hasTwoKills = false;
  #failures = 0;
  #blindUntil = 0;
  #restlessPasses = 0;
  #shownUpTo = 0;

  constructor(name, history, container) {
    super(name);
    const { kernel } = this;
    if (history.hidepid && kernel.is('linux')) kernel.withholding = 'hidden';
    // A history may orphan the shell's group, and that SIGHUP must not take the caller with it.
    kernel.shell.onSignal = 'ignore';
    kernel.caller.subreaper = history.adopts;
    // A Mac's youngest process stands in for the PID clock, and these are all born in one moment.
    this.hasLapped = history.late && kernel.is('darwin');
    if (history.isOld) this.forkManyLaps();
    this.spawn({ name: 'bystander', stdout: STREAM + 1 });
    if (history.late) kernel.comeRoundTo(kernel.rules.lastPid - 2 * kernel.rules.pidStep);
    const traits = traitsOf(history.root, this.clock);
    // Only the caller's own child has a ChildProcess.
    const isOwn = !container && ['session', 'group', 'plain'].includes(history.place);
    if (isOwn && history.target === 'child') traits.stdout = STREAM;
    this.root = container
      ? this.#contain(container, history.place, traits)
      : this.#place(history.place, traits);
    this.child = traits.stdout && this.childProcessOf(this.root, STREAM);
    this.savedRow = this.rowOf(this.root);
    for (const deed of history.before) this.#play(deed, this.root);
  }

  /** From now on each deed is done just before the call that it waits for. */
  begin(deeds) {
    const counts = new Map();
    this.hasStalled = false;
    this.#shownUpTo = this.kernel.born.length;
    this.system.on('call', (call, subject) => {
      for (const name of [call, 'any']) {
        const nth = counts.get(name) ?? 0;
        counts.set(name, nth + 1);
        for (const [at, deed] of deeds) {
          if (at.call === name && at.nth === nth) this.#play(deed, subject);
        }
      }
    });
    this.system.fails = (call) =>
      this.#failures-- > 0 || (call === 'pass' && this.clock.now < this.#blindUntil);
    this.system.unsettles = (query) => this.#unsettle(query);
  }

  /** The root is there already when its container comes to start it, so that it has a past. */
  #contain(container, place, traits) {
    const { kernel } = this;
    if (container === 'offered' && !kernel.is('win32')) this.standIn = forkStandIn(kernel.caller);
    this.keeper = kernel.is('win32') ? undefined : forkKeeper(this.standIn ?? kernel.caller);
    const root = (this.keeper ?? kernel.caller).fork({ ...traits, reapMs: 0 });
    this.system.launch = () => root;
    this.keeper?.setsid();
    return place === 'session' ? root.setsid() : root;
  }

  #place(place, traits) {
    if (place.startsWith('wrapped')) {
      const root = this.spawn({ name: 'su', mirrorsStops: true }).fork(traits);
      return place === 'wrapped' ? root : root.setsid();
    }
    if (place === 'pipeline') {
      const shell = this.spawn({ name: 'sh' });
      const root = shell.fork(traits).setpgid();
      shell.fork({ name: 'tee' }).setpgid(root);
      return root;
    }
    const root = this.spawn(traits);
    return place === 'session' ? root.setsid() : place === 'group' ? root.setpgid() : root;
  }

  /** A POSIX pass that does not come to rest misses newborns. Toolhelp32 may miss anyone. */
  #unsettle({ scope }) {
    const { born, caller } = this.kernel;
    const isWindows = this.kernel.is('win32');
    const isRestless = (scope !== 'pids' || isWindows) && this.#restlessPasses-- > 0;
    if (!isRestless) {
      if (scope !== 'pids') this.#shownUpTo = born.length;
      return undefined;
    }
    const missed = new Set(
      isWindows ? born.slice(born.indexOf(caller) + 1) : born.slice(this.#shownUpTo),
    );
    return (process) => missed.has(process);
  }

  #play({ deed, aimed, who, other, traits }, subject) {
    const { kernel } = this;
    const ours = [kernel.init, kernel.shell, kernel.caller, this.keeper, this.standIn];
    // With a SIGSTOP on its way, a process can only finish a fork or an exit that it had begun.
    const mayAct = (it) => !it.stop || (!it.stopped && ['fork', 'exit'].includes(deed));
    const able = kernel
      .all()
      .filter((it) => it.state === 'running' && mayAct(it) && !ours.includes(it));
    const actor = aimed && able.includes(subject) ? subject : pick(able.reverse(), who);
    const fork = (parent) => parent.fork(traitsOf(traits, this.clock));

    const reuse = ({ pid }) => {
      if (!kernel.isFree(pid)) return;
      kernel.comeRoundTo(pid);
      this.hasStalled = true;
      this.hasLapped = true;
      const heir = fork(other % 4 === 0 && actor?.state === 'running' ? actor : kernel.shell);
      if (other % 2 === 0) return;
      // The worst kind of stranger: a daemon whose group has the number, and no leader.
      fork(other % 4 === 1 ? heir.setsid() : heir.setpgid());
      if (other < 12) this.#remove(heir);
    };
    const ofTheMachine = {
      reap: () =>
        pick(
          kernel.all().filter(({ isDead }) => isDead),
          who,
        )?.reap(),
      reuse: () => {
        const freed = pick(
          kernel.born.filter(({ pid }) => kernel.isFree(pid)),
          who,
        );
        if (freed) reuse(freed);
      },
      fail: () => {
        this.#failures = 1 + (other % 3);
      },
      blind: () => {
        this.#blindUntil = this.clock.now + 2 ** (other - 5);
      },
      unsettle: () => {
        this.#restlessPasses = 1 + (other % 4);
      },
    };
    const ofAProcess = {
      fork: () => fork(actor),
      exit: () => actor.exit(),
      daemonize: () => {
        fork(actor);
        actor.exit();
      },
      recycle: () => reuse(this.#remove(actor)),
      setsid: () => actor.setsid(),
      lead: () => actor.setpgid(),
      join: () => actor.setpgid(pick(kernel.all().reverse(), other).group),
      stop: () => kernel.is('win32') || actor.deliver('SIGSTOP'),
      deny: () => {
        actor.denied = true;
      },
      hide: () => {
        actor.hidden = !kernel.is('darwin');
      },
    };
    if (deed in ofTheMachine) ofTheMachine[deed]();
    else if (actor) ofAProcess[deed]();
  }

  #remove(process) {
    process.exit().finishExit();
    process.reap();
    return process;
  }
}
