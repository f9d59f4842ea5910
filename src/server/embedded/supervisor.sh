#!/bin/sh
# Keeps PostgreSQL running until standard input closes, which it does however dockcast ends.
# It is given PG_CTL, PGDATA and SOCKETS.

start() {
  "$PG_CTL" start --wait --timeout 600 --silent --log "$PGDATA/server.log" \
    --options "-h '' -k '$SOCKETS' -c log_checkpoints=off" </dev/null >/dev/null
}

start || exit
echo ready
(
  # `wait` lets the signal in at once, and `start` only when it is done.
  trap exit TERM
  while :; do
    sleep 2 &
    wait
    "$PG_CTL" status || start
  done
) >/dev/null 2>&1 &
read -r _
kill $!
wait
"$PG_CTL" stop --silent --mode fast
