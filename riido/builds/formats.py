"""The files of builds that people write or read."""

from riido.builds.recipe import BuildRecipe
from riido.builds.record import BuildRecord

FORMATS = {"build": BuildRecipe, "build-record": BuildRecord}
