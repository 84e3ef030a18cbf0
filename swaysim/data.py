"""Getting data in and out."""

lazy from swaysim.abm.data.exchange import Frames as Frames
lazy from swaysim.abm.data.exchange import from_networkx as from_networkx
lazy from swaysim.abm.data.exchange import to_frames as to_frames
lazy from swaysim.abm.data.exchange import to_networkx as to_networkx
lazy from swaysim.calibration.importing.export import export as export
lazy from swaysim.calibration.importing.fetch import fetch as fetch
lazy from swaysim.calibration.importing.info import Info as Info
lazy from swaysim.calibration.importing.info import info as info
lazy from swaysim.calibration.importing.log import import_log as import_log
lazy from swaysim.calibration.importing.panel import from_frames as from_frames
lazy from swaysim.calibration.importing.panel import import_panel as import_panel
lazy from swaysim.calibration.reading.log import Log as Log
lazy from swaysim.calibration.reading.log import read_log as read_log

__all__ = [name for name in dir() if not name.startswith("_")]
