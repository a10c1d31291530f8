"""The files of builds that people write or read."""

from riido.builds.recipe import Recipe
from riido.builds.record import Build

FORMATS = {"build": Recipe, "build-record": Build}
