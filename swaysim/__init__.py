"""Data-driven opinion dynamics."""

lazy import swaysim.analysis as analysis  # noqa: F401
lazy import swaysim.checks as checks  # noqa: F401
lazy import swaysim.data as data  # noqa: F401
lazy import swaysim.readout as readout  # noqa: F401
lazy from swaysim.abm.agents.model import OpinionModel as OpinionModel
lazy from swaysim.abm.agents.user import User as User
lazy from swaysim.abm.data.dataset import Dataset as Dataset
lazy from swaysim.abm.data.storage import load_dataset as load_dataset
lazy from swaysim.abm.engine.edits import Filter as Filter
lazy from swaysim.abm.engine.edits import Push as Push
lazy from swaysim.abm.engine.view import View as View
lazy from swaysim.abm.errors import SwaysimError as SwaysimError
lazy from swaysim.abm.metrics import metric as metric
lazy from swaysim.abm.registry import load_plugin as load_plugin
lazy from swaysim.abm.replay import replay as replay
lazy from swaysim.abm.rules.base import Rule as Rule
lazy from swaysim.abm.rules.base import make_rule as make_rule
lazy from swaysim.abm.rules.custom import agent_rule as agent_rule
lazy from swaysim.abm.rules.custom import numpy_rule as numpy_rule
lazy from swaysim.abm.rules.heat_bath import Feature as Feature
lazy from swaysim.abm.rules.heat_bath import heat_bath_rule as heat_bath_rule
lazy from swaysim.abm.rules.langevin import Langevin as Langevin
lazy from swaysim.analysis import calibrate as calibrate
lazy from swaysim.analysis import robustness as robustness
lazy from swaysim.calibration.fits.fit import Fit as Fit
lazy from swaysim.calibration.fits.fit import fit_rules as fit_rules
lazy from swaysim.calibration.fits.storage import load_fit as load_fit
lazy from swaysim.calibration.synthetic.presets import synth as synth
lazy from swaysim.data import export as export
lazy from swaysim.data import fetch as fetch
lazy from swaysim.data import from_frames as from_frames
lazy from swaysim.data import from_networkx as from_networkx
lazy from swaysim.data import import_log as import_log
lazy from swaysim.data import import_panel as import_panel
lazy from swaysim.data import info as info
lazy from swaysim.data import read_log as read_log
lazy from swaysim.data import to_frames as to_frames
lazy from swaysim.data import to_networkx as to_networkx
lazy from swaysim.readout import suggest_anchors as suggest_anchors
lazy from swaysim.running import demo as demo
lazy from swaysim.running import model as model
lazy from swaysim.running import run as run
lazy from swaysim.running import save_run as save_run
lazy from swaysim.scenarios.files import examples as examples
lazy from swaysim.scenarios.files import json_schema as json_schema
lazy from swaysim.scenarios.files import load_scenario as load_scenario
lazy from swaysim.scenarios.files import new_scenario as new_scenario
lazy from swaysim.scenarios.files import to_toml as to_toml
lazy from swaysim.scenarios.interventions.base import Intervention as Intervention
lazy from swaysim.scenarios.interventions.network import BotInflux as BotInflux
lazy from swaysim.scenarios.interventions.network import Bridge as Bridge
lazy from swaysim.scenarios.interventions.network import Deplatform as Deplatform
lazy from swaysim.scenarios.interventions.network import Downrank as Downrank
lazy from swaysim.scenarios.interventions.network import HubRemoval as HubRemoval
lazy from swaysim.scenarios.interventions.opinions import Campaign as Campaign
lazy from swaysim.scenarios.interventions.opinions import Inoculate as Inoculate
lazy from swaysim.scenarios.interventions.opinions import RuleChange as RuleChange
lazy from swaysim.scenarios.interventions.opinions import Shock as Shock
lazy from swaysim.scenarios.interventions.opinions import Zealots as Zealots
lazy from swaysim.scenarios.interventions.selector import Selector as Selector
lazy from swaysim.scenarios.live.session import LiveSession as LiveSession
lazy from swaysim.scenarios.result import Result as Result
lazy from swaysim.scenarios.scenario import Scenario as Scenario
lazy from swaysim.scenarios.stored_run import StoredRun as StoredRun
lazy from swaysim.scenarios.stored_run import load_run as load_run
lazy from swaysim.scenarios.sweeps.result import Sweep as Sweep
lazy from swaysim.scenarios.sweeps.result import load_sweep as load_sweep
lazy from swaysim.sweeping import estimate_sweep as estimate_sweep
lazy from swaysim.sweeping import sweep as sweep
lazy from swaysim.viz.live.components import LiveApp as LiveApp
lazy from swaysim.viz.live.mesa_page import MesaApp as MesaApp
lazy from swaysim.viz.live.mesa_page import NetworkView as NetworkView
lazy from swaysim.watching import live as live
lazy from swaysim.watching import live_widget as live_widget

__all__ = [name for name in dir() if not name.startswith("_")]
