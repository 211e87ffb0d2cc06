import pandas as pd
from workflow.studies import gapcast

STUDY = """
simulation: {designs: [wrong_propensity], n: [500], samples: 3, replicates: 20}
report: {formats: [html]}
"""


def test_the_simulation_paper_quotes_its_results(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    gapcast(tmp_path, "run")
    results = tmp_path / "results/study"
    regret = pd.read_csv(results / "simulation/regret.csv", index_col="rule")["regret"]
    paper = (results / "paper.html").read_text(encoding="utf-8")
    assert f"{regret['doubly_robust_tree']:.3f}" in paper
    assert "With a wrong propensity model" in paper
