import csv
import io
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx

import derive
from derive.numeric.journal import Journal

SIGMAS = np.arange(1, 13) / 4
#: Twice the inverse of the larger eigenvalue of Goerick's (12) and (13).
MEAN_RATES = 2 / (1 - 2 * SIGMAS**2 + 3 * SIGMAS**4 + (1 - SIGMAS**2) ** 2)


def rates(**options):
    return derive.load("goerick").sweep("mean.alpha_max", sigma=SIGMAS, **options)["mean.alpha_max"]


def after_recording(monkeypatch, count, action):
    """Acts once, when so many points have been finished."""
    record, recorded = Journal.record, []

    def recording(journal, number, result):
        record(journal, number, result)
        recorded.append(number)
        if len(recorded) == count:
            action()

    monkeypatch.setattr(Journal, "record", recording)
    return recorded


def test_a_grid_of_formulas_holds_the_known_values(cli, tmp_path):
    words = ["convergence.eta_max", "-K*convergence.lambda_opt", "K=1,3", "T=0.1:10:3:log"]
    outcome = cli("sweep", "scm", *words, "--log", "xy", "--plot", tmp_path / "a.png")
    rows = {(row[0], row[1]): row[2:] for row in csv.reader(io.StringIO(outcome.out))}
    assert outcome.status == 0 and len(rows) == 7 and (tmp_path / "a.png").stat().st_size
    assert list(map(float, rows["3", "1"][:2])) == approx([4.86202351828, 3 * 0.0963681866397], rel=1e-11)
    assert float(rows["1", "1"][0]) == approx(np.pi * np.sqrt(5 / 3))


def test_a_quantity_may_have_assignments_of_its_own():
    ratio = "convergence.eta_opt[beta=convergence.beta_opt]/convergence.eta_opt[beta=1]"
    assert derive.load("abp").sweep(ratio, K=3, T=[1])[ratio] == approx([4.27656389821 / 3.84113019540])


def test_a_saddle_point_is_continued_along_a_curve_beside_another_model():
    other = "error_rate[model=spherical-rs]"
    table = derive.load("spherical-1rsb").sweep("error_rate", other, alpha="2.3:2.5:3", kappa=0.3, m_o=0.4)
    assert [table["error_rate"][-1], table[other][-1]] == approx([0.058636100857, 0.053224570512], rel=1e-9)


def test_a_list_may_hold_infinity():
    table = derive.load("scm").sweep("convergence.T_crit", K="3,oo")
    assert table["convergence.T_crit"][1] == approx(1.27795059521, rel=1e-10)


def test_a_failed_point_is_marked_and_the_rest_are_kept(cli, tmp_path):
    words = ["covariance.fixed.w1.w1", "mean.radius", "sigma=1.2", "alpha=0.01,0.1"]
    outcome = cli("sweep", "goerick", *words, "--out", tmp_path / "a.csv")
    good, bad = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (outcome.status, outcome.out) == (0, "") and "1 of 2 points failed" in outcome.err
    assert (good["covariance.fixed.w1.w1"], good["status"]) == ("0", "ok")
    assert bad["covariance.fixed.w1.w1"] == "nan" and "diverge" in bad["status"]
    assert float(bad["mean.radius"]) == approx(1 - 0.2 * 1.2**4)


def test_grids_reshape_and_draw_as_maps(tmp_path):
    table = derive.load("goerick").sweep("langevin.w1", alpha=1, w1="0:13:14", w2="0:14:15")
    assert (table["langevin.w1"].reshape(table.shape) == -np.add.outer(range(14), range(15))).all()
    (panel,) = table.panels(None, None, False)
    assert panel.marks[0].values.shape == (14, 15)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["mean.radius", "sigma=1", "alpha=1"], 2, "no parameter has a range"),
        (["sigma=1:2"], 2, "name a quantity"),
        (["mean.radios", "sigma=1:2"], 2, "Did you mean 'mean.radius'"),
        (["mean.radius", "sigm=1:2"], 2, "Did you mean 'sigma'"),
        (["mean.radius", "sigma=1:2"], 2, "no value for alpha"),
        (["mean.radius", "sigma=1:2", "alpha=-1"], 2, "outside its domain"),
        (["mean.radius[alpha]", "sigma=1:2"], 2, "QUANTITY[NAME=VALUE"),
        (["mean.alpha_max", "sigma=1:2", "--plot", "a.doc"], 2, ".png"),
        (["mean.alpha_max", "sigma=1:2", "--x", "sigm"], 2, "Did you mean 'sigma'"),
        (["mean.alpha_max", "sigma=1:2", "--jobs", "0"], 2, "jobs must be"),
        (["covariance.fixed.w1.w1", "sigma=1.2", "alpha=1,2"], 1, "every point failed"),
    ],
)
def test_bad_sweeps_say_why(cli, words, status, message):
    outcome = cli("sweep", "goerick", *words)
    assert (outcome.status, outcome.out) == (status, "") and message in outcome.err


def test_an_interrupted_sweep_resumes_without_redoing_a_point(monkeypatch, capsys):
    def interrupt():
        raise KeyboardInterrupt

    recorded = after_recording(monkeypatch, 5, interrupt)
    with pytest.raises(KeyboardInterrupt):
        rates()
    assert rates() == approx(MEAN_RATES)
    assert recorded == list(range(12)) and "5 of 12 points" in capsys.readouterr().err
    rates()
    assert len(recorded) == 24


def test_any_executor_serves():
    with ThreadPoolExecutor(3) as executor:
        assert rates(executor=executor) == approx(MEAN_RATES)


def test_a_killed_process_loses_nothing(monkeypatch):
    recorded = after_recording(monkeypatch, 2, lambda: multiprocessing.active_children()[0].kill())
    assert rates(jobs=2) == approx(MEAN_RATES)
    assert sorted(recorded) == list(range(12))


def test_a_dask_cluster_with_no_shared_cache_survives_a_killed_worker(monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    caches = [tmp_path / "first", tmp_path / "second"]
    workers = {
        cache.name: {
            "cls": distributed.Nanny,
            "options": {**local, "nthreads": 1, "env": {"DERIVE_CACHE_DIR": str(cache)}},
        }
        for cache in caches
    }
    scheduler = {"cls": distributed.Scheduler, "options": {**local, "port": 0}}
    with distributed.SpecCluster(workers, scheduler, silence_logs=50) as cluster:
        victim = cluster.workers["first"].process.pid
        recorded = after_recording(monkeypatch, 8, lambda: os.kill(victim, signal.SIGKILL))
        assert rates(scheduler=cluster.scheduler_address) == approx(MEAN_RATES)
    assert sorted(recorded) == list(range(12))
    assert any(cache.is_dir() for cache in caches)
