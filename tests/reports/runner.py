"""Plays the shell steps of action.yml as a GitHub runner would. `uses` steps are left out."""

import os
import re
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")
STEPS = {step.get("name"): step for step in ACTION["runs"]["steps"] if "run" in step}


class Runner:
    def __init__(self, temp, **inputs):
        self.temp = temp
        given = {name: each.get("default") for name, each in ACTION["inputs"].items()} | inputs
        self.context = {f"inputs.{name}": value for name, value in given.items()}
        self.context["steps.python.outputs.python-path"] = sys.executable

    def start(self, name):
        step = STEPS[name]
        (self.temp / "output").write_text("")
        env = {key: self._fill(value) for key, value in step.get("env", {}).items()} | {
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
        }
        return subprocess.Popen(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self._fill(step.get("working-directory", str(self.temp))),
            env=os.environ | env,
        )

    def play(self, name):
        status = self.start(name).wait()
        for line in (self.temp / "output").read_text().splitlines():
            key, value = line.split("=", 1)
            self.context[f"steps.{STEPS[name]['id']}.outputs.{key}"] = value
        return status

    def _fill(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: self.context[match[1]], text)
