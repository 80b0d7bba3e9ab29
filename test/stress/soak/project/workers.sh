# Four workers, each of which starts a job every 30 ms.
for worker in 1 2 3 4; do
  (
    for job in $(seq 200); do
      sleep 20 &
      sleep 0.03
    done
    wait
  ) &
done
echo ready
wait
