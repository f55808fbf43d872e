"""Other slow results about an asset, kept between runs for as long as its scan is valid."""

from __future__ import annotations

from ..files import absolute, digest_of
from ..model.codec import encode
from ..model.facts import Scan
from ..model.request import ScanOptions
from .cache_folder import CacheFolder
from .cache_key import cache_key, fingerprint


class ResultCache:
    """An asset has one result of each `kind`, which must be a word that suits a file's name.

    `settings` is plain data that the result depends on, besides the asset's files.
    """

    def __init__(self, folder: str, options: ScanOptions, package: str) -> None:
        """`package` is the folder of our code that makes the results. "" for `folder` is none."""
        self._root = options.root
        self._entries = CacheFolder(folder, options.root) if folder else None
        self._key = cache_key(options, package) if folder else ""

    def load(self, asset: str, scan: Scan, kind: str, settings: object) -> bytes | None:
        if not (self._entries and scan.fingerprint):
            return None
        conditions, _, result = (self._entries.read(asset, kind) or b"").partition(b"\n")
        return result if conditions == self._conditions(scan, settings) else None

    def store(self, asset: str, scan: Scan, kind: str, settings: object, result: bytes) -> None:
        """Keep a result, unless the asset's files have changed since they were scanned."""
        if not (self._entries and scan.fingerprint):
            return
        digests = {file: digest_of(absolute(file, self._root)) for file in scan.input_files}
        if fingerprint(digests) == scan.fingerprint:
            self._entries.write(asset, kind, self._conditions(scan, settings) + b"\n" + result)

    def _conditions(self, scan: Scan, settings: object) -> bytes:
        return encode((self._key, scan.fingerprint, settings))
