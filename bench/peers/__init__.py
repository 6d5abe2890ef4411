"""What the peers run. These modules import only their engine, so that its peak memory is its own."""
