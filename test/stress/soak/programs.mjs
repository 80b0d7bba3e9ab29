// What the soak kills. Each is a line of shell that runs in project/, prints "ready", is bounded in
// count and time, and dies of SIGTERM in every part. `weight` is its share of the kills.
export const PROGRAMS = {
  workers: { weight: 12, line: 'exec sh workers.sh' },
  make: { weight: 8, line: 'exec make -j8' },
  xargs: { weight: 8, line: 'seq 100 | xargs -P8 -n1 sh job.sh' },
  threads: { weight: 8, line: 'exec "$PROCTABLE_FIXTURES/spawner"' },
  pipelines: {
    weight: 6,
    line: 'echo ready; for i in $(seq 100); do sleep 20 | cat & x=$(sleep 0.02 | cat); done; wait',
  },
  orphans: {
    weight: 4,
    line: 'for i in $(seq 200); do (sleep 20 &); echo ready; sleep 0.03; done; sleep 20',
    // There its orphans from before the kill share parent, group and output with the neighbour's.
    except: 'script',
  },
  idle: { weight: 4, line: 'sleep 20 & echo ready; wait' },
  // It takes ten times as long as the others to start.
  npm: { weight: 1, line: 'exec npm run build --no-update-notifier --logs-max=0' },
};
