"""What every layer runs on: arrays, the kernels' compiler, threads and processes."""
