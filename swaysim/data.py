"""Getting data in and out: logs, panels, DataFrames, NetworkX graphs and CSV files."""

from swaysim.abm.data.exchange import Frames, from_networkx, to_frames, to_networkx
from swaysim.calibration.importing.export import export
from swaysim.calibration.importing.fetch import fetch
from swaysim.calibration.importing.info import Info, info
from swaysim.calibration.importing.log import import_log
from swaysim.calibration.importing.panel import from_frames, import_panel
from swaysim.calibration.reading.log import Log, read_log

__all__ = [
    "Frames",
    "Info",
    "Log",
    "export",
    "fetch",
    "from_frames",
    "from_networkx",
    "import_log",
    "import_panel",
    "info",
    "read_log",
    "to_frames",
    "to_networkx",
]
