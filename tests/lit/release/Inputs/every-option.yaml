# Every option but `schedule`, which cannot stand beside `steps`.
autoprof:
  steps: {train: 5:8, eval: 2}
  first_step: 1
  nvtx_step: "Train step *"
  captures: ["eval*", warm]
  worker: learner
  only_workers: ["learn*"]
  only_ranks: 0,4-7
  activities: [cpu, nvtx, gpu, mem]
  shapes: on
  native_stacks: yes
  dir: traces
  name: mlp
  run_id: first
  outputs: [trace, summary, folded]
  sort_by: self_cuda_time_total
  row_limit: all
  name_width: 60
  group_by_shape: true
  folded_metric: self_gpu_time_total
  metadata: {model: mlp, layers: [64, 10]}
  on_trace_ready: echo saved
  listen: "off"
  token_file: token
  trigger: [slow: 3x, slow: 250ms, oom, crash, term]
  keep_steps: 4
  max_triggers: 2
  buffer_mb: 64
  mem_entries: 1000
  runtime: /bin/sh  # any file that exists
  cupti: /bin/sh
  cupti_detach: on
  strict: on
  quiet: on
