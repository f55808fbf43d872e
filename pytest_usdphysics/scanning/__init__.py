"""Slow or risky work on assets, be it reading them or simulating them.

    Scanner       what the rest of the package asks for a `Scan`, the facts about a file
      Cache       has a result from an earlier run, or else
      Pool        does the job in one of its threads, which asks one of the
        Processes that can be killed. In that `child`, a
          Reader  opens the file with USD, and puts the scan in the cache.

Only `Scanner` and `Reader` know of scans. `Layout` and `Owners` tell assets from part layers.
"""
