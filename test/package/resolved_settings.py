"""A gyp generator that builds nothing, and writes each target's settings as gyp resolved them."""
import json

from gyp.generator.make import generator_default_variables  # gyp looks for this name here
from gyp.xcode_emulation import XcodeSettings


def GenerateOutput(_target_list, targets, _data, _params):
    resolved = {}
    for target in targets.values():
        release = target["configurations"]["Release"]
        resolved[target["target_name"]] = {
            "sources": target["sources"],
            "defines": release["defines"],
            "xcode": release.get("xcode_settings"),
            "xcodeFlags": XcodeSettings(target).GetCflagsCC("Release"),
            "msvc": release.get("msvs_settings", {}).get("VCCLCompilerTool"),
        }
    with open("resolved.json", "w") as file:
        json.dump(resolved, file)
