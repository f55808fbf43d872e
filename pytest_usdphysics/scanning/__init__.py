"""From a path to a `Scan`, the facts about that file.

    Scanner           what the rest of the package asks for scans
      ScanCache       has the scan from an earlier run, or else
      ReaderPool      queues the file, and gives it to a
        ReaderProcess which guards a child process against crashes and hangs, in which a
          LocalReader opens the file with USD, and puts the scan in the cache.

`Layout` and `Owners` tell assets from part layers. `ChildProcess`, `ResultCache` and
`SharedResults` know nothing of scans, and serve any slow or risky work on an asset.
"""
