// Programs for one process on the simulated GPU. Times are milliseconds.

#include "device.h"
#include "harness.h"

namespace {

void runSteps(const std::function<void(int)>& step) {
  Loop{step, [] {}, synchronize}.run();
}

// Fix: read the next batch during the step.
void starvesGpu(bool fixed) {
  const auto read = [] { waitForDevice(14); };
  Helper loaders[] = {Helper(read), Helper(read), Helper(read), Helper(read)};
  for (Helper& loader : loaders) loader.request();
  runSteps([&](int number) {
    [[autoprof::range("DataLoader::next")]] {
      Helper& loader = loaders[(number + kWarmUpSteps) % std::size(loaders)];
      if (fixed) {
        loader.await();
        loader.request();
      } else {
        read();
      }
    }
    runModel(5);
  });
}

// Fix: the host's work is done once, before the loop. Nothing synchronises.
void hostSetsPace(bool fixed) {
  runSteps([&](int) {
    [[autoprof::range("buildMask")]] { compute(fixed ? 0 : 14); }
    runModel(4);
  });
}

// Fix: the same. The step needs its result, so the wait for the GPU stays.
void hostWorksFirst(bool fixed) {
  runSteps([&](int) {
    [[autoprof::range("schedule")]] { compute(fixed ? 0 : 12); }
    runModel(3);
    [[autoprof::range("sample")]] { synchronize(); }
  });
}

/// A framework takes longer to dispatch a small kernel than the GPU takes to run it.
void dispatchSmallKernels(int count, cudaStream_t stream) {
  for (int kernel = 0; kernel < count; ++kernel) {
    spin(0.08);
    launch(kElementwise, 0.015, stream);
  }
}

// Fix: a CUDA graph.
void launchesOneByOne(bool fixed) {
  cudaStream_t stream = makeStream();
  cudaGraphExec_t replay = nullptr;
  if (fixed) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    dispatchSmallKernels(150, stream);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&replay, graph, 0));
  }
  runSteps([&](int) {
    [[autoprof::range("decode")]] {
      if (fixed) {
        check(cudaGraphLaunch(replay, stream));
      } else {
        dispatchSmallKernels(150, stream);
      }
    }
  });
}

// Fix: one fused kernel does the work of all.
void updatesEachTensor(bool fixed) {
  runSteps([&](int) {
    [[autoprof::range("optimizer")]] {
      if (fixed) {
        launch(kElementwise, 120 * 0.015);
      } else {
        dispatchSmallKernels(120, nullptr);
      }
    }
    runModel(2);
    synchronize();
  });
}

// Fix: do not wait, so that the host prepares the next step while the GPU runs this one.
void synchronizesEachStep(bool fixed) {
  runSteps([&](int) {
    [[autoprof::range("prepare")]] { compute(6); }
    runModel(9);
    [[autoprof::range("checkErrors")]] {
      if (!fixed) synchronize();
    }
  });
}

// Fix: the loss stays on the GPU. A copy to pageable memory waits for all earlier work.
void readsLossEachLayer(bool fixed) {
  void* loss = nullptr;
  check(cudaMalloc(&loss, sizeof(float)));
  runSteps([&](int) {
    for (int layer = 0; layer < 3; ++layer) {
      [[autoprof::range("route")]] { compute(2); }
      runModel(3);
      if (fixed) continue;
      [[autoprof::range("item")]] {
        float value = 0;
        setDuration(0.005);
        check(cudaMemcpy(&value, loss, sizeof value, cudaMemcpyDeviceToHost));
      }
    }
  });
}

// Fix, for all three: the largest class of kernel is gone, which is the most that tuning can gain.
void multipliesMatrices(bool fixed) {
  runSteps([&](int) {
    [[autoprof::range("mlp")]] {
      if (!fixed) launch(kGemm, 10);
    }
    [[autoprof::range("norm")]] { launch(kReduction, 4); }
    synchronize();
  });
}

// The host runs many steps ahead here.
void attendsAhead(bool fixed) {
  runSteps([&](int) {
    [[autoprof::range("project")]] { launch(kGemm, 4); }
    [[autoprof::range("attend")]] {
      if (!fixed) launch(kAttention, 10);
    }
  });
}

// The longest kernel is not of the largest class.
void scalesManyTimes(bool fixed) {
  runSteps([&](int) {
    [[autoprof::range("project")]] { launch(kGemm, 4); }
    [[autoprof::range("activation")]] {
      for (int pass = 0; pass < (fixed ? 0 : 20); ++pass) launch(kElementwise, 0.5);
    }
    synchronize();
  });
}

// Fix: copy the next batch on a stream of its own.
void copiesBeforeKernels(bool fixed) {
  constexpr size_t kBytes = 1 << 20;
  void* pinned = nullptr;
  void* batch = nullptr;
  check(cudaHostAlloc(&pinned, kBytes, cudaHostAllocDefault));
  check(cudaMalloc(&batch, kBytes));
  cudaStream_t copies = fixed ? makeStream() : nullptr;
  runSteps([&](int) {
    [[autoprof::range("toDevice")]] {
      setDuration(7);
      check(cudaMemcpyAsync(batch, pinned, kBytes, cudaMemcpyHostToDevice, copies));
    }
    runModel(8);
    synchronize();
  });
}

/// Reduces each layer's gradients; if `overlaps`, beside the next layer's kernels.
void reduceByLayer(const char* kernel, bool overlaps) {
  cudaStream_t network = makeStream();
  runSteps([&](int) {
    for (int layer = 0; layer < 4; ++layer) {
      runModel(2);
      [[autoprof::range("shareGradients")]] {
        order(nullptr, network);
        launch(kernel, 1.8, network);
        if (!overlaps) order(network, nullptr);
      }
    }
  });
}

// Fix, for both: overlap the communication.
void waitsForAllReduce(bool fixed) {
  reduceByLayer(kAllReduce, fixed);
}

void waitsForCustomAllReduce(bool fixed) {
  reduceByLayer("cross_device_reduce_2stage", fixed);
}

}  // namespace

int main(int argc, char** argv) {
  return runProgram(argc, argv,
                    {{"starves-gpu", starvesGpu},
                     {"host-sets-pace", hostSetsPace},
                     {"host-works-first", hostWorksFirst},
                     {"launches-one-by-one", launchesOneByOne},
                     {"updates-each-tensor", updatesEachTensor},
                     {"synchronizes-each-step", synchronizesEachStep},
                     {"reads-loss-each-layer", readsLossEachLayer},
                     {"multiplies-matrices", multipliesMatrices},
                     {"attends-ahead", attendsAhead},
                     {"scales-many-times", scalesManyTimes},
                     {"copies-before-kernels", copiesBeforeKernels},
                     {"waits-for-all-reduce", waitsForAllReduce},
                     {"waits-for-custom-all-reduce", waitsForCustomAllReduce}});
}
