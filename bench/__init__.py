"""Times laketend against its peers. See docs/benchmarks.md."""
