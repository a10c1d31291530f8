"""What a power cut can do to a file."""

import os


def _rewrite(path, data):
    status = path.stat()
    path.chmod(0o600)
    path.write_bytes(data)
    path.chmod(status.st_mode)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def empty(path):
    _rewrite(path, b"")


def zero(path):
    _rewrite(path, bytes(path.stat().st_size))


def halve(path):
    _rewrite(path, path.read_bytes()[: path.stat().st_size // 2])


def remove(path):
    path.unlink()


DAMAGES = [empty, zero, halve, remove]


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())
