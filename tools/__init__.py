"""The `./dev` command. It runs on the machine's own Python (3.9 or later), with the standard library only."""
