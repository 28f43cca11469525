import json
import zlib


def pick(options, *seen):
    """Depends on every digit of what was seen, and on the order of its keys."""
    return options[zlib.crc32(json.dumps(seen).encode()) % len(options)]
