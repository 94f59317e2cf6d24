#!/bin/sh
# %trace PROGRAM [OPTION...] prints the program's output, and then its traces as %show-trace does
# with these options. It records the whole run unless AUTOPROF_STEPS is set.
set -e
python=$1 source=$2 program=$3
shift 3
rm -rf "$program.out"
AUTOPROF_STEPS=${AUTOPROF_STEPS-all} AUTOPROF_DIR="$program.out" AUTOPROF_NAME=test \
  AUTOPROF_QUIET=1 "$program"
exec "$python" "$source/tests/support/show_trace.py" "$program.out" "$@"
