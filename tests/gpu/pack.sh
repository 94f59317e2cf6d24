#!/usr/bin/env bash
# Packs the GPU tests for a machine that has a GPU, nvcc and Python, but no Clang and no network.
#
#   tests/gpu/pack.sh BUILD FOLDER         then, on that machine: FOLDER/test_gpu.py
#   tests/gpu/pack.sh BUILD FOLDER --run   run them here; exits with 77 if there is no GPU
#
# CLANG and NVCC name the compilers. nvcc must have the same major version on both machines.
set -euo pipefail

if (($# < 2)) || [[ ${3:---run} != --run ]]; then
  sed -n '2,7s/^# \?//p' "$0" >&2
  exit 2
fi
if [[ ${3:-} ]] && ! nvidia-smi -L 2>/dev/null | grep '^GPU'; then
  echo "skipped: nvidia-smi shows no GPU; docs/reference/gpu.md says how to test elsewhere"
  exit 77
fi

here=$(dirname "$(realpath "$0")")
root=$here/../..
build=$(realpath "$1")
pack=$2
for library in libautoprof.so libautoprof_rt.so.1; do
  if [[ ! -e $build/lib/$library ]]; then
    echo "pack.sh: $1 has no lib/$library; build the plugin and the runtime there first" >&2
    exit 2
  fi
done

mkdir -p "$pack/lib"
cp -r "$here"/{probe,kernels.cuh,workload.cu,torch_loop.py,torch_models.py,harness.py,test_gpu.py} "$pack"
cp -r "$here"/{allocations.cpp,snapshots} "$pack"
cp -r "$root"/tests/support/{traces.py,show_memory.py} "$root/runtime/include" "$pack"
cp -L "$build/lib/libautoprof_rt.so.1" "$pack/lib"
ldd "$build/lib/libautoprof_rt.so.1" | awk '/libisal|libz\./ { print $3 }' | xargs -r cp -L -t "$pack/lib"

for source in "$here/workload.cu" "$root/examples/cuda/train.cu"; do
  "${NVCC:-nvcc}" -std=c++17 -O2 -ccbin "${CLANG:-clang++}" -I"$root/runtime/include" \
    -Xcompiler -fPIE,-fplugin="$build/lib/libautoprof.so" \
    -c "$source" -o "$pack/$(basename "$source" .cu).o"
done

if [[ ${3:-} ]]; then exec "$pack/test_gpu.py"; fi
echo "Copy $pack to the GPU's machine and run test_gpu.py in it."
