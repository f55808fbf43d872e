"""From paths to facts: reader processes, the cache and part layers."""
