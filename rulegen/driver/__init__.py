"""The library functions behind the commands: train, build, check and load."""

from rulegen.driver.building.builder import Build, build
from rulegen.driver.building.checker import check
from rulegen.driver.models import load, open_model, train
from rulegen.driver.public_model import PublicModel as Model

__all__ = ["Build", "Model", "build", "check", "load", "open_model", "train"]
