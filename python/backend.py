"""Builds the wheel with maturin, and adds the `exitmark` command to it.

maturin puts either a module or a program into a wheel, but not both. So this backend first has cargo build the
program, and leaves it in maturin's data folder. Both builds ask for the same features, so they share their work.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import maturin

Settings = Mapping[str, Any] | None

DATA = Path(__file__).parent / "data"

# maturin would warn that the project has another backend than its own.
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def _build_command(settings: Settings) -> str:
    """Builds the program with the profile and target that maturin will use, and returns its path."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    chosen, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    cargo = ["cargo", "build", "-p", "exitmark", "-p", "exitmark-python", "--bin", "exitmark"]
    cargo += ["--message-format", "json-render-diagnostics", "--profile", chosen.profile]
    cargo += ["--target", chosen.target] if chosen.target else []
    messages = subprocess.run(cargo, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return next(str(message["executable"]) for message in map(json.loads, messages) if message.get("executable"))


@contextmanager
def _data_folder() -> Iterator[Path]:
    """Makes the data folder for one step, so that no old program is left there for a later build."""
    scripts = DATA / "scripts"
    scripts.mkdir(parents=True, exist_ok=True)
    try:
        yield scripts
    finally:
        shutil.rmtree(DATA)


def _with_command(build: Callable[..., str]) -> Callable[..., str]:
    @wraps(build)
    def hook(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
        with _data_folder() as scripts:
            shutil.copy(_build_command(config_settings), scripts)
            return build(wheel_directory, config_settings, metadata_directory)

    return hook


build_wheel = _with_command(maturin.build_wheel)
build_editable = _with_command(maturin.build_editable)
build_sdist = _data_folder()(maturin.build_sdist)
prepare_metadata_for_build_wheel = _data_folder()(maturin.prepare_metadata_for_build_wheel)
