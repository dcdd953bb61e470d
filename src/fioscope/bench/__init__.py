"""Running benchmarks: plans, targets and their safety, the fio driver, and the result folder."""
