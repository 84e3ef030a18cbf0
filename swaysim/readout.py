"""Reading opinions from graphs, and finding accounts to use as anchors."""

from swaysim.calibration.opinions.communities import suggest_anchors
from swaysim.calibration.opinions.propagation import propagate
from swaysim.calibration.opinions.readout import Readout, read_opinions
from swaysim.calibration.opinions.settings import ReadoutSettings

__all__ = ["Readout", "ReadoutSettings", "propagate", "read_opinions", "suggest_anchors"]
