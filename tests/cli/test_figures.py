import csv
import functools

import numpy as np
import pytest

from tests.voting.estimated import record_oracle as oracle
from wvjax.cli import figures, main
from wvjax.figures import paper_figures
from wvjax.plots import paper


def test_figure_2_is_written_with_its_numbers(tmp_path, capsys, monkeypatch):
    short = functools.partial(paper_figures.figure_2, longest=8, runs=2000)
    monkeypatch.setattr(paper_figures, "figure_2", short)
    assert main(["figures", "figure_2", "--out", str(tmp_path / "new")]) == 0
    assert "high confidence leads low confidence for no stretch" in capsys.readouterr().out
    assert (tmp_path / "new" / "figure_2.png").read_bytes().startswith(b"\x89PNG")
    with (tmp_path / "new" / "figure_2.csv").open() as file:
        first, second, *_ = csv.DictReader(file)
    expected = oracle.prior_error([1] * 5, [1] * 5, [1] * 5, "bayes")
    assert float(first["bayes"]) == pytest.approx(float(expected), rel=1e-12)
    assert first["bayes_simulated"] == ""
    lower, exact, upper = (
        float(second[f"low_confidence{end}"]) for end in ("_lower", "", "_upper")
    )
    assert lower < exact < upper


def test_a_figure_as_pdf(tmp_path):
    assert main(["figures", "lemma_4", "--out", str(tmp_path), "--format", "pdf"]) == 0
    assert (tmp_path / "lemma_4.pdf").read_bytes().startswith(b"%PDF")
    assert "\n0.5,0.5\n" in (tmp_path / "lemma_4.csv").read_text()


def test_the_closed_forms_are_drawn_in_their_order():
    hoeffding, kearns_saul, exact = paper.kearns_saul(paper_figures.kearns_saul()).axes[1].lines
    assert (exact.get_ydata() <= kearns_saul.get_ydata() + 1e-12).all()
    assert (kearns_saul.get_ydata() <= hoeffding.get_ydata()).all()
    upper, lower = paper.tightness(paper_figures.tightness()).axes
    limits = upper.lines[0].get_ydata()[0], lower.lines[0].get_ydata()[-1]
    assert limits == pytest.approx((1, 1), abs=1e-4)


def test_figure_1_has_a_panel_for_each_committee():
    columns = paper_figures.figure_1(longest=8, runs=2000)
    assert set(columns["optimal"]) == {0}
    assert set(paper_figures.figure_1_crossovers(columns).values()) == {None}
    titles = [axes.get_title() for axes in paper.figure_1(columns).axes]
    assert titles == [f"p = {committee}" for committee in paper_figures.COMMITTEES]


def test_the_adaptive_figure_shows_where_theorem_13_promises_nothing():
    columns = paper_figures.adaptive(longest=4)
    assert not columns["theorem_13_applies"].any()
    # After one trial every record is perfect, which convinces only Theorem 13's agent.
    assert (
        columns["high_confidence_confident"][0],
        columns["bayes_confident"][0],
    ) == pytest.approx((1, 0))
    bayes, promised, _ = paper.adaptive(columns).axes[0].lines
    assert (len(bayes.get_xdata()), len(promised.get_xdata())) == (4, 0)


def test_the_cloud_lies_between_the_bounds():
    columns = paper_figures.theorem_1(count=50, largest=3)
    assert (columns["lower"] < columns["error"]).all()
    assert (columns["error"] < columns["upper"]).all()
    assert len(paper.theorem_1(columns).axes[0].collections[0].get_offsets()) == 50


def test_a_crossover_is_the_start_of_the_last_lead():
    m, rival = np.arange(1, 6), np.full(5, 0.5)
    assert paper_figures.crossover(m, np.array([0.6, 0.4, 0.5, 0.4, 0.3]), rival) == 4
    assert paper_figures.crossover(m, np.full(5, 0.4), rival, 0.8 - m / 10) is None


def test_a_figure_without_its_optional_package_is_skipped(tmp_path, capsys, monkeypatch):
    recipe = figures.FIGURES["lemma_4"]._replace(needs={"no_such_module": "some-package"})
    monkeypatch.setitem(figures.FIGURES, "lemma_4", recipe)
    assert main(["figures", "lemma_4", "--out", str(tmp_path)]) == 0
    assert "skipped: it needs some-package" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_bad_input_writes_nothing(tmp_path, capsys):
    assert main(["figures", "figure_3", "--out", str(tmp_path / "new")]) == 2
    assert "no figure is named 'figure_3'" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").write_text("mine")
    assert main(["figures", "--out", str(tmp_path / "file")]) == 2
    assert "needs a folder" in capsys.readouterr().err
