# What scripts/userbench installs to build the ONNX Runtime engine, when a case first needs it.
name: userbench-onnxruntime
channels:
  - conda-forge
  - nodefaults
dependencies:
  - onnxruntime-cpp=1.24.2=*cpu*
  - libonnx=1.22
