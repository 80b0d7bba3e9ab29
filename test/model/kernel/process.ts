const TRAITS = {
  name: 'process',
  /** What a signal that can be caught does: 'die', 'ignore', or a handler (self, signal). */
  onSignal: 'die',
  /** How long it takes to act on SIGSTOP: 0 if it sleeps, and Infinity in an uninterruptible wait. */
  stopMs: 0,
  /** From the point of no return until it is a zombie. Infinity cannot die. */
  exitMs: 0,
  /** How long its parent leaves it a zombie. */
  reapMs: 0,
  /** Another user's: the caller may not signal it. */
  denied: false,
  /** The caller may not read it; see `Kernel.withholding`. */
  hidden: false,
  subreaper: false,
  /** As an orphan it goes where only a thorough search looks, as it may after `nsenter`. */
  strays: false,
  /** It stops itself when a child of its own stops, as `su` does. */
  mirrorsStops: false,
  /** It gives up the stdout that it inherits. */
  redirects: false,
  /** It has a real limit where a mark would go. */
  limited: false,
  /** It is PID 1 of a namespace: it hears only the signals that it handles, and all in it die with it. */
  isInit: false,
  /** It has output to pass on, so as a leftover it gets time to finish. */
  busy: false,
  /** On Windows: whether its console is its parent's ('shared'), its 'own', or 'none'. */
  consoleIs: 'shared',
  /** On Windows: it has a window to close. */
  hasWindow: false,
  /** On Windows: it ignores Ctrl-C, as do its children. */
  isDeaf: false,
};

/** One simulated process. A group or a session is known by the process that founded it. */
export class Process {
  /** 'running', 'exiting', 'zombie', then 'reaped'. */
  state = 'running';
  stopped = false;
  /** The SIGSTOP that is on its way or in force: { sender, toGroup }. */
  stop = undefined;
  /** The signals that the caller has sent it. */
  received = [];
  /** Called when it becomes a zombie. */
  watchers = new Set();
  /** Kernel handles, which on Windows reserve its PID. */
  handles = 0;
  wasHeld = false;
  /** Whether the kernel has sent it SIGHUP and SIGCONT, its group being orphaned. */
  wasHungUp = false;
  /** Whether a child's stop was reported to it, as to a shell that waits for its job. */
  sawStop = false;
  #kernel;
  #pending = [];

  constructor(kernel, pid, creator, traits) {
    Object.assign(this, TRAITS, traits);
    this.#kernel = kernel;
    this.pid = pid;
    this.start = Math.floor(kernel.clock.now / kernel.rules.tickMs);
    this.creator = creator;
    this.parent = creator;
    this.group = creator?.group ?? this;
    this.session = creator?.session ?? this;
    /** The caller's descriptor of the socket pair whose far end is its stdout, if there is one. */
    this.stdout = this.redirects ? undefined : (traits?.stdout ?? creator?.stdout);
    this.limited ||= creator?.limited ?? false;
    this.console = { shared: creator?.console, own: this }[this.consoleIs];
    this.isDeaf ||= creator?.isDeaf ?? false;
    this.version = kernel.forks;
    const inherited = kernel.rules.marks === 'version' ? creator?.version : creator?.mark;
    this.mark = this.limited && kernel.is('linux') ? undefined : inherited;
  }

  get isDead() {
    return this.state === 'zombie' || this.state === 'reaped';
  }

  get children() {
    return this.#kernel.all().filter(({ parent }) => parent === this);
  }

  /** Whether it is that process, or was forked by one that is its heir. */
  isHeirOf(process) {
    return this === process || (this.creator?.isHeirOf(process) ?? false);
  }

  fork(traits) {
    const child = this.#kernel.create(this, traits);
    // On Linux a group signal that meets a fork reaches the child too.
    if (this.stop?.toGroup && this.#kernel.is('linux')) child.deliver('SIGSTOP', this.stop);
    return child;
  }

  /** Like the system call, it does nothing where that would fail. */
  setsid() {
    if (this.#kernel.is('win32') || this.#kernel.membersOf(this).length > 0) return this;
    this.group = this;
    this.session = this;
    return this;
  }

  setpgid(group = this) {
    if (this.#kernel.is('win32') || this.session === this) return this;
    const isNear = this.#kernel.membersOf(group).some(({ session }) => session === this.session);
    if (group === this || isNear) this.group = group;
    return this;
  }

  exit() {
    if (this.state !== 'running') return this;
    this.state = 'exiting';
    this.stopped = false;
    this.stop = undefined;
    const isInside = ({ parent }) => parent === this || (parent && isInside(parent));
    if (this.isInit) for (const it of this.#kernel.all().filter(isInside)) it.exit();
    this.#kernel.clock.after(this.exitMs, () => this.finishExit());
    return this;
  }

  finishExit() {
    if (this.state !== 'exiting') return;
    this.#kernel.bury(this);
    for (const watcher of [...this.watchers, ...this.#kernel.watchers]) watcher();
    this.#kernel.clock.after(this.#kernel.is('win32') ? 0 : this.reapMs, () => this.reap());
  }

  reap() {
    if (this.state !== 'zombie' || (this.handles > 0 && this.#kernel.is('win32'))) return;
    this.state = 'reaped';
    this.#kernel.processes.delete(this.pid);
  }

  deliver(signal, origin = { sender: 'other' }) {
    if (this.state !== 'running') return;
    if (signal === 'SIGKILL' || this.#kernel.is('win32')) this.exit();
    else if (signal === 'SIGSTOP') this.#halt(origin);
    else if (signal === 'SIGCONT') this.#resume();
    else if (!this.stopped) this.#handle(signal);
    else if (this.onSignal === 'die' && this.#kernel.is('darwin')) this.exit();
    else this.#pending.push(signal);
  }

  /** Ctrl-C or WM_CLOSE. */
  hearRequest() {
    if (this.state === 'running') this.#handle('SIGTERM');
  }

  #halt(origin) {
    if (this.stop) return;
    const stop = { ...origin };
    this.stop = stop;
    this.#kernel.clock.after(this.stopMs, () => {
      if (this.stop !== stop) return;
      this.stopped = true;
      const { parent } = this;
      if (parent.state !== 'running' || parent.stop) return;
      parent.sawStop = true;
      if (parent.mirrorsStops)
        parent.deliver('SIGSTOP', { ...stop, toGroup: false, isMirrored: true });
    });
  }

  #resume() {
    this.stopped = false;
    this.stop = undefined;
    // Lowest number first, which puts SIGHUP before SIGTERM.
    for (const signal of this.#pending.splice(0).sort()) this.deliver(signal);
  }

  #handle(signal) {
    if (typeof this.onSignal === 'function') this.onSignal(this, signal);
    else if (this.onSignal === 'die' && !this.isInit) this.exit();
  }
}
