"""The release, and digests of the code that decides the numbers."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.1.0"


@cache
def source_digest(*patterns: str) -> str:
    """A digest of the package's source files that match the glob patterns."""
    digest = hashlib.sha256()
    for pattern in patterns:
        for file in sorted(Path(__file__).parent.glob(pattern)):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
