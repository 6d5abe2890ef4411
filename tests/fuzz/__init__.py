"""Runs the libFuzzer targets of this folder. Started by `./dev fuzz`."""
