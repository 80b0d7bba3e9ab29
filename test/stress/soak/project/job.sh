# job.sh NUMBER. Most jobs are short, so that their runner keeps forking. Every fifth is long, so
# that a kill which misses it cannot go unnoticed.
echo ready
case $1 in
  *[05]) sleep 20 ;;
  *) sleep 0.04 ;;
esac
