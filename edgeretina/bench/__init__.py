"""The latency profiler: whole frames and their tail, on real pictures. docs/profiling.md defines every figure."""
