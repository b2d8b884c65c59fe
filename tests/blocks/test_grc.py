import os
import subprocess
import sys

import numpy as np
import pytest
import yaml
from gnuradio.ltssei.recordings.discovery import open_recordings
from gnuradio.ltssei.recordings.labelled import open_labelled
from helpers import ROOT, noise, run, tone

EXAMPLES = sorted((ROOT / "examples").glob("*.grc"))


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grc")
    run("grc", "--compile", "-o", folder, *EXAMPLES, env=os.environ | {"HOME": str(folder)})
    return folder


def python(*arguments, cwd, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=60,
        env=os.environ | environment,
    )


def test_every_example_compiles_and_every_block_has_help(compiled):
    assert sorted(path.stem for path in compiled.glob("*.py")) == [path.stem for path in EXAMPLES]
    for path in (ROOT / "grc").iterdir():
        assert len(yaml.safe_load(path.read_text())["documentation"]) > 100


def test_identify_file_runs_and_a_wrong_rate_exits_non_zero(compiled, station, tmp_path):
    done = python(
        "identify_file.py",
        "--model",
        station.adapted,
        "--recording",
        station.truth / "radio-3",
        cwd=compiled,
    )
    assert done.returncode == 0, done.stderr
    assert "(emitter . radio-3)" in done.stdout
    noise(50_000).tofile(tmp_path / "a_1Msps.cf32")
    done = python(
        "identify_file.py", "--model", station.adapted, "--recording", tmp_path, cwd=compiled
    )
    assert done.returncode == 2
    assert "1 MS/s but the model needs 2 MS/s" in done.stderr


def test_the_separate_blocks_work_in_grc(station, tmp_path):
    graph = yaml.safe_load((ROOT / "examples/identify_file.grc").read_text())
    graph["blocks"] = [block for block in graph["blocks"] if block["name"] != "namer"]
    for name, parameters in (
        ("slicer", {"sample_rate": "0"}),
        ("normalizer", {}),
        ("classifier", {"model": "model"}),
        ("collector", {}),
    ):
        graph["blocks"].append(
            {
                "name": name,
                "id": f"ltssei_{name}",
                "parameters": parameters,
                "states": graph["blocks"][0]["states"],
            }
        )
    wires = [
        "source 0 slicer 0",
        "slicer 0 normalizer 0",
        "normalizer 0 classifier 0",
        "slicer 1 classifier 1",
        "slicer 0 collector 0",
        "slicer 1 collector 1",
    ]
    graph["connections"] = [wire.split() for wire in [*wires, "classifier decisions printer print"]]
    (tmp_path / "parts.grc").write_text(yaml.safe_dump(graph))
    run(
        "grc",
        "--compile",
        "-o",
        tmp_path,
        tmp_path / "parts.grc",
        env=os.environ | {"HOME": str(tmp_path)},
    )
    done = python(
        "identify_file.py",
        "--model",
        station.adapted,
        "--recording",
        station.truth / "radio-1",
        cwd=tmp_path,
    )
    assert "(emitter . radio-1)" in done.stdout, done.stderr
    assert sum(one.length for one in open_recordings(tmp_path / "collected")) == 240_000


def test_enrol_from_sdr_gives_a_labelled_set(compiled, soapy_plugin, tmp_path):
    (np.repeat([0, 1, 0], 100_000) * tone(300_000) + noise(300_000, level=0.01)).astype(
        np.complex64
    ).tofile(tmp_path / "air")
    arguments = "--driver", "playback,file=air", "--seconds", 0.3, "--emitter", "van"
    done = python(
        compiled / "enrol_from_sdr.py",
        *arguments,
        cwd=tmp_path,
        SOAPY_SDR_PLUGIN_PATH=str(soapy_plugin),
    )
    assert done.returncode == 0, done.stderr
    found = open_labelled(tmp_path / "newcomers")
    assert ({one.label for one in found}, sum(one.length for one in found)) == ({"van"}, 96_000)


WATCH = """
import sys, time
from PyQt5 import QtWidgets
from dashboard import dashboard
application = QtWidgets.QApplication([])
graph = dashboard(model=sys.argv[1], recording=sys.argv[2])
graph.start()
while graph.panel.present.text() in ("", "quiet") or not graph.panel.summary.text():
    application.processEvents(); time.sleep(0.01)
print(graph.panel.present.text(), graph.panel.bars["radio-2"].value() > 80)
graph.stop(); graph.wait()
"""


def test_the_dashboard_shows_who_is_on_the_air(compiled, station):
    done = python(
        "-c",
        WATCH,
        station.adapted,
        station.truth / "radio-2",
        cwd=compiled,
        QT_QPA_PLATFORM="offscreen",
        HOME=str(compiled),
    )
    assert done.stdout.splitlines()[-1:] == ["radio-2 True"], done.stderr
