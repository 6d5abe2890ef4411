"""Kills the real binary at random while delta-rs writes the same table. Run by `./dev soak`."""
