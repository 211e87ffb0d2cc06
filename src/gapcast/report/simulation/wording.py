"""How the simulation paper names its designs, rules and estimators."""

DEFAULT_RULE, DEFAULT_ESTIMATOR = "doubly_robust_tree", "doubly_robust"
RULES = {
    DEFAULT_RULE: "Doubly robust tree",
    "weighted_tree": "Weighted tree",
    "q_learning": "Q-learning",
    "optimal": "Optimal rule",
}
ESTIMATORS = {DEFAULT_ESTIMATOR: "Doubly robust", "weighting": "Weighting", "msm": "MSM"}
DESIGNS = {
    "article": (
        "Article",
        "Each mediator helps inside a rectangle of two tailoring variables and harms outside it.",
    ),
    "article_ice": (
        "Article, ICE",
        "Each mediator's effect is linear in one tailoring variable, so that the default outcome "
        "model is right.",
    ),
    "no_effect": ("No effect", "Neither mediator affects the outcome."),
    "strong_confounding": (
        "Strong confounding",
        "The confounders act twice as strongly on the mediators and on the outcome.",
    ),
    "wrong_propensity": (
        "Wrong propensity",
        "The outcome of the ICE design, with propensities that are curved in a confounder.",
    ),
    "wrong_outcome": (
        "Wrong outcome model",
        "The outcome also depends on a square and a product of confounders, more so in the "
        "comparison group.",
    ),
    "binary_outcome": (
        "Binary outcome",
        "The log odds of the outcome are twice the article's mean outcome.",
    ),
    "three_stages": ("Three stages", "A third mediator, with three confounders of its own."),
    "smooth": (
        "Smooth effect",
        "Each effect is linear in one of two tailoring variables and changes sign near its middle.",
    ),
}


def cell(design: str, size: int) -> str:
    return f"{DESIGNS[design][0]}, n = {size:,}"
