import nvtx

for step in range(6):
    with nvtx.annotate(f"Train step {step}"), nvtx.annotate("forward", domain="model"):
        nvtx.mark("données")
