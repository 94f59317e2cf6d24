#!/bin/bash
# usage: make.sh SOURCE BUILD
# Made the objects in code/ and all of files/, given a checkout of 9d65b49 and its build, with
# Clang 19 on x86-64. It is kept as the record of where they came from. It needs root.
set -euo pipefail

# The files name their host and their folders, so they are made where those say nothing.
if [[ $(hostname) != node1 ]]; then
  exec unshare --uts --mount bash -c 'hostname node1 && exec "$@"' - bash "$0" "$@"
fi
inputs=$(dirname "$(realpath "$0")")
source=$(realpath "$1") build=$(realpath "$2")
mount -t tmpfs none /mnt
mkdir /mnt/release /mnt/job
cp -a "$build"/{bin,lib} "$source/runtime/include" /mnt/release
cp -a "$inputs"/{code/.,workload.cpp} "$source/tests/lit/cuda/Inputs/loop.txt" /mnt/job
cd /mnt/job
export PATH=/mnt/release/bin:$PATH LD_LIBRARY_PATH=/mnt/release/lib
files=$inputs/files
mkdir -p "$files/job"
flags=(-O2 -I/mnt/release/include)
plugin=-fplugin=/mnt/release/lib/libautoprof.so

clang-19 "${flags[@]}" $plugin -fplugin-arg-autoprof-list=rules.list -c main.c
clang++-19 "${flags[@]}" $plugin -fPIC -c library.cpp
clang++-19 "${flags[@]}" -Os -std=c++11 -c api.cpp
cp main.o library.o api.o "$inputs/code"

clang++-19 "${flags[@]}" $plugin workload.cpp -L/mnt/release/lib -lautoprof_rt -o workload
export AUTOPROF_QUIET=1 AUTOPROF_SHAPES=1 AUTOPROF_METADATA=model=mlp
for rank in 0 1 2; do
  RANK=$rank WORLD_SIZE=3 autoprof run --run-id job --steps train=1:7 ./workload
  cp autoprof-out/job/*/rank$rank.*.gz "$files/job/rank$rank.pt.trace.json.gz"
done
autoprof run --run-id heap --steps train=1:7 --activities cpu,heap --native-stacks ./workload
cp autoprof-out/heap/*/*.gz "$files/heap.pt.trace.json.gz"
gzip -9n <autoprof-out/heap/*/*.pickle >"$files/heap.memory.pickle.gz"
autoprof run --run-id crash --trigger crash ./workload crash || true
gzip -9n <autoprof-out/crash/*/*.dump >"$files/crash.dump.gz"
LD_LIBRARY_PATH+=:$build/tests/sim/lib AUTOPROF_RUN_ID=gpu AUTOPROF_STEPS=1:4 \
  "$build/tests/sim/scenario" loop.txt
cp autoprof-out/gpu/*/*.gz "$files/gpu.pt.trace.json.gz"
unset AUTOPROF_QUIET AUTOPROF_SHAPES AUTOPROF_METADATA

# What `run` hands a program for a file of options.
autoprof run --config "$inputs/every-option.yaml" env | grep ^AUTOPROF_ | grep -v WATCHER |
  sed "s|$PWD/||" | LC_ALL=C sort >"$files/every-option.env"

cd "$files"
printf '\x1f\x8b' >job/rank3.pt.trace.json.gz
while read -r name arguments; do
  # shellcheck disable=SC2086
  autoprof $arguments --format json | gzip -9n >"$name.json.gz"
done <../reports.txt

for command in run report diff merge tune capture doctor flags; do
  autoprof $command --help | grep -oP '^  \K-\S+' | tr , " " | xargs echo $command
done >flags.txt

for library in libautoprof_rt.so.1 libautoprof_heap.so; do
  nm -D --defined-only --format=just-symbols /mnt/release/lib/$library | LC_ALL=C sort \
    >"${library%%.*}.symbols"
done
