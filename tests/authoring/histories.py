"""Histories with branches and merges, and exports of their issues."""

import json

from tests.authoring.samples import BASE
from tests.support import commit, git

HOME = "https://forge.example/acme/stats"


class History:
    """A repository whose commits are known by name. Each one adds a file of that name, or the given files."""

    def __init__(self, folder):
        self.folder = folder
        self.ids = {"first": commit(folder, BASE, "First")}
        git(folder, "remote", "add", "origin", f"{HOME}.git")

    def on(self, branch, start=None):
        git(self.folder, "checkout", "-q", *(("-B", branch, self.ids[start]) if start else (branch,)))
        return self

    def add(self, name, message=None, files=None):
        self.ids[name] = commit(self.folder, files or {f"{name}.txt": name}, message or name)
        return self

    def merge(self, name, *merged, message=None):
        wording = ("-m", message) if message else ("--no-edit",)
        git(self.folder, "merge", "-q", "--no-ff", *wording, *merged)
        self.ids[name] = git(self.folder, "rev-parse", "HEAD")
        return self

    def name_of(self, commit_id):
        return next(name for name, each in self.ids.items() if each == commit_id)


def merged(number, title="Title"):
    return f"Merge pull request #{number} from someone/topic\n\n{title}"


def issue(number, title="It is wrong", body="In these words.", **more):
    return {"number": number, "title": title, "body": body, "state": "CLOSED", **more}


def write_export(path, *entries):
    path.write_text(json.dumps(entries))
    return path
