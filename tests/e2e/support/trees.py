"""Compares trees of files in all that undo brings back."""

import hashlib
import os
import stat
from pathlib import Path


def exact_state(top):
    """Each name's mode, content, time, and the first of the names that share its file."""
    first_names = {}
    state = {}
    for path in sorted([Path(top), *Path(top).rglob("*")]):
        status = path.lstat()
        name = str(path.relative_to(top))
        content = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
        if stat.S_ISREG(status.st_mode):
            content = hashlib.sha1(path.read_bytes()).hexdigest()[:8]
        shared_with = first_names.setdefault(status.st_ino, name)
        state[name] = (oct(status.st_mode), content, status.st_mtime_ns, shared_with)
    return state
