#!/bin/bash
# usage: loader_rule.sh PRELOAD ACTIONS VARIABLE...
# Runs ./tour four times: under the spy; with the runtime's threads stalled in the loader; and while
# another thread holds each of the loader's locks. Each run must finish and leave a trace.
# LAUNCHER may hold a command that starts ./tour.
preload=$1 actions=$2
shift 2
variables=("$@")
status=0

run() {
  local title=$1 settings=$2 words=$3
  rm -rf out remote
  # shellcheck disable=SC2086
  timeout -s KILL "$PATIENCE" env AUTOPROF_DIR=out AUTOPROF_QUIET=1 "${variables[@]}" $settings \
    $LAUNCHER ./tour $words >log 2>&1 && compgen -G 'out/*/*/*.pt.trace.json.gz' >/dev/null &&
    { [[ $words != *client* ]] || compgen -G 'remote/*/*/*.pt.trace.json.gz' >/dev/null; } && return
  echo "FAILED $title, with ${variables[*]}; its output ended:"
  tail log
  status=1
}

# What comes before a "/" is done before the loader is held.
before=
[[ $actions == */* ]] && before=${actions%/*}
actions=${actions#*/}

run "under the spy" "LD_PRELOAD=./spy.so:$preload" "$before $actions library"
run "with stalled threads" "LD_PRELOAD=./spy.so:$preload SPY_STALLS=1" "$before $actions library"
for place in constructor callback; do
  run "beside a $place" "LD_PRELOAD=$preload" "$before hold-in-$place $actions let-go"
done
exit $status
