"""Lets pip build the extension with CMake."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent


class BuildWithCmake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        build = Path(self.build_temp)
        subprocess.run(["cmake", "-S", ROOT, "-B", build, "-DCAIRN_PROGRAMS=OFF",
                        "-DCAIRN_PYTHON=ON",
                        f"-DPython_EXECUTABLE={sys.executable}",
                        f"-Dpybind11_DIR={pybind11.get_cmake_dir()}"], check=True)
        subprocess.run(["cmake", "--build", build, "--target", "cairn-python",
                        "--parallel", str(os.cpu_count())], check=True)
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(build / "python/cairn" / target.name, target)


setup(version=re.findall(r"project\(cairn VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0],
      ext_modules=[Extension("cairn._core", [])], cmdclass={"build_ext": BuildWithCmake},
      options={"build": {"build_base": "build/pip"}})
