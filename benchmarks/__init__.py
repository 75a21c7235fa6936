"""Benchmarks. Each module beside this one that has a `rows()` is one set of `make bench`."""
