"""Files and folders, without USD."""

from .letter_case import ignores_case, other_spelling
from .paths import absolute, os_path, outer_file, path_text, relative
from .reading import as_text, digest_of, encoding_of, layer_text, open_layer
from .versions import by_version, version_of
from .writing import write_atomically

__all__ = [
    "absolute",
    "as_text",
    "by_version",
    "digest_of",
    "encoding_of",
    "ignores_case",
    "layer_text",
    "open_layer",
    "os_path",
    "other_spelling",
    "outer_file",
    "path_text",
    "relative",
    "version_of",
    "write_atomically",
]
