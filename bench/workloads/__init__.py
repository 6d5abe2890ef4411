"""One module a family of workloads. Each has a `TITLE` and a list of `WORKLOADS`, and is found by itself."""
