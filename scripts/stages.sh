# shellcheck shell=bash
# Messages and timed stages for ./dev.

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

in_ci() { [[ ${CI:-} == true ]]; }

# stage NAME COMMAND...
stage() {
  local start=$SECONDS
  current_stage=$1
  say "$1"
  "${@:2}"
  stage_times+="${stage_times:+, }$1 $((SECONDS - start)) s"
  current_stage=
}

report_stages() {
  if [[ $stage_times ]]; then say "$stage_times"; fi
  if [[ $current_stage ]]; then say "$current_stage failed"; fi
}

current_stage=
stage_times=
trap report_stages EXIT
