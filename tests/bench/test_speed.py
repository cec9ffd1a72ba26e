import json

import pytest
from click.testing import CliRunner

from akic.benchmark.workloads import TINY, Workloads
from bench import speed
from bench.cases import cases, photographs

CASES = cases(Workloads(photographs(), TINY))


@pytest.mark.parametrize("name", CASES)
def test_each_case_agrees_with_its_peers_at_a_tiny_size(name):
    if not CASES[name].peers:
        pytest.skip("VLFeat is not installed")
    assert speed.measure(CASES[name], 0, 1e9, check=True)["peer"] in CASES[name].peers


def test_a_disagreeing_peer_stops_the_run():
    with pytest.raises(RuntimeError, match="disagree"):
        speed.measure(CASES["l1"]._replace(peers={"wrong": lambda: 0.0}), 0, 1e9, check=True)


def test_results_become_a_table_a_chart_and_a_comparison(tmp_path):
    def run(*arguments):
        return (
            CliRunner().invoke(speed.app, list(map(str, arguments)), catch_exceptions=False).output
        )

    results = tmp_path / "speed.json"
    run("run", "l1", "hog", "--sizes", "tiny", "--output", results)
    assert {row["threads"] for row in json.loads(results.read_text())["rows"]} == {1, 2}
    assert "| Faiss " in run("table", results) and "time +0%" in run("compare", results, results)
    run("chart", results, tmp_path / "speed.svg")
    assert "OpenCV" in (tmp_path / "speed.svg").read_text()
