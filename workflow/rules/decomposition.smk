# Propensities, rules, estimates, resamples and effects. Each step gets only its own settings.

from gapcast.decomposition.chunks import chunks

CHUNKS = {
    f"{number:03}": chunk
    for number, chunk in enumerate(
        chunks(study.decomposition.bootstrap.replicates, bool(study.survey.replicate_weights)), 1
    )
}
SAMPLES = {
    "sample": rules.decomposition_sample.output.sample,
    "imputations": rules.impute.output.imputations,
}
ESTIMATORS = ("at", "estimators", "learner", "propensity_weights", "msm")
GAMMAS = {"sensitivity": only(study.decomposition.sensitivity, "gammas")}
METHOD = {"regime": only(study.decomposition.regime, "method")}
UNTAILORED = {
    "stages": [
        only(stage, "mediator", "confounders") | {"tailoring": []}
        for stage in study.decomposition.stages
    ]
}


def decomposition_settings(*fields, random=True, **changes):
    roles = only(study.decomposition, "group", "outcome", "baseline", "stages", *fields)
    return {"decomposition": roles | changes, "seed": study.seed if random else 0}


def decomposition_table(name, description, **flags):
    return artifact(f"decomposition/{name}.csv", description, **flags)


rule propensities:
    input:
        **SAMPLES,
    output:
        propensity=artifact(
            "decomposition/propensity.json", "The coefficients of each stage's propensity model."
        ),
        propensities=artifact(
            "decomposition/propensities.parquet", "Each person's chance of each mediator."
        ),
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        step(
            "fit_propensities.py",
            "Fit the propensities",
            settings=decomposition_settings(
                "learner", random=study.decomposition.learner == "boosting", **UNTAILORED
            ),
        ),
    shell:
        RUN


rule model_summaries:
    input:
        **SAMPLES,
    output:
        summaries=artifact(
            "decomposition/model_summaries.txt", "The full-sample models, fitted by statsmodels."
        ),
    resources:
        mem_mb=4000,
        runtime=10,
    params:
        step(
            "summarise_models.py",
            "Summarise the models",
            settings=decomposition_settings(random=False, **UNTAILORED),
        ),
    shell:
        RUN


rule learn_rules:
    input:
        **SAMPLES,
        **rules.propensities.output,
    output:
        rules=artifact("decomposition/rules.json", "Who should get each mediator, by each method."),
    resources:
        mem_mb=4000,
        runtime=20,
    params:
        step("learn_rules.py", "Learn the rules", settings=decomposition_settings(**METHOD)),
    shell:
        RUN


rule estimate:
    input:
        **SAMPLES,
        **rules.propensities.output,
        rules=rules.learn_rules.output.rules,
    output:
        estimates=decomposition_table(
            "estimates", "Each group's mean under each policy, in each imputation."
        ),
        support=decomposition_table(
            "support", "The positivity guard's verdict on each policy and group."
        ),
        truncated=decomposition_table(
            "truncated", "Estimates under truncation, before the positivity guard."
        ),
        bias_terms=decomposition_table(
            "bias_terms", "What multiplies a confounder's effect in each bias."
        ),
        complete_cases=decomposition_table(
            "complete_cases", "The estimates among people with no missing value."
        ),
        advice=artifact(
            "decomposition/advice.parquet",
            "The share of imputations that recommend each mediator.",
        ),
        boosted=artifact(
            "decomposition/boosted.parquet", "Cross-fitted outcome models, if boosting is used."
        ),
    resources:
        mem_mb=4000,
        runtime=120,
    params:
        step(
            "estimate_means.py",
            "Estimate the effects",
            settings=decomposition_settings(*ESTIMATORS, **GAMMAS),
        ),
    shell:
        RUN


rule bootstrap:
    input:
        **SAMPLES,
        **rules.propensities.output,
        rules=rules.learn_rules.output.rules,
        boosted=rules.estimate.output.boosted,
    output:
        estimates=decomposition_table(
            "bootstrap/{chunk}", "Each group's mean under each policy, by resample."
        ),
        recommended=artifact(
            "decomposition/bootstrap/{chunk}.parquet",
            "In how many of these resamples each person is recommended each mediator.",
        ),
    resources:
        mem_mb=4000,
        runtime=120,
    params:
        step(
            "resample.py",
            "Estimate again in a chunk of resamples",
            settings=lambda wildcards: decomposition_settings(*ESTIMATORS, "regime", **GAMMAS)
            | {"chunk": CHUNKS[wildcards.chunk]},
        ),
    shell:
        RUN


rule diagnostics:
    input:
        **SAMPLES,
        **rules.propensities.output,
        rules=rules.learn_rules.output.rules,
    output:
        rule_audit=decomposition_table(
            "rule_audit", "Who is recommended each mediator, and who complies."
        ),
        gains=decomposition_table("gains", "The rules' gains, before the positivity guard."),
        patterns=decomposition_table(
            "patterns", "How often each group shows each pattern of mediators."
        ),
        overlap=decomposition_table("overlap", "Histograms of the propensities."),
        balance=decomposition_table("balance", "Covariate balance before and after weighting."),
        sensitivity_benchmarks=decomposition_table(
            "sensitivity_benchmarks", "The strongest known confounders."
        ),
        sensitivity_recommendations=decomposition_table(
            "sensitivity_recommendations", "The recommendations that a confounder would change."
        ),
    resources:
        mem_mb=4000,
        runtime=20,
    params:
        step(
            "diagnose.py",
            "Check the models and audit the rules",
            settings=decomposition_settings("sensitivity"),
        ),
    shell:
        RUN


rule effects:
    input:
        **{
            name: rules.estimate.output[name]
            for name in ("estimates", "support", "truncated", "bias_terms", "advice")
        },
        sample=SAMPLES["sample"],
        benchmarks=rules.diagnostics.output.sensitivity_benchmarks,
        gains=rules.diagnostics.output.gains,
        draws=expand(rules.bootstrap.output.estimates, chunk=CHUNKS),
        recommended=expand(rules.bootstrap.output.recommended, chunk=CHUNKS),
    output:
        effects=decomposition_table(
            "effects", "The disparity, and what each intervention would leave of it."
        ),
        means=decomposition_table("means", "Mean outcomes under each intervention."),
        contrasts=decomposition_table(
            "contrasts", "Differences between interventions, from paired resamples."
        ),
        resamples=decomposition_table("resamples", "How the standard errors were obtained."),
        recommendations=decomposition_table(
            "recommendations", "What each rule recommends to each person.", person_level=True
        ),
        rule_value=decomposition_table(
            "rule_value", "Each group's gain from the rules, out of sample."
        ),
        rule_stability=decomposition_table(
            "rule_stability", "How often recommendations survive resampling."
        ),
        weights=decomposition_table("weights", "The effective sample behind each estimate."),
        truncation=decomposition_table(
            "truncation", "How the estimates move when weights are truncated."
        ),
        sensitivity=decomposition_table(
            "sensitivity", "The confounding that each estimate can bear."
        ),
        sensitivity_scenario=decomposition_table(
            "sensitivity_scenario", "Estimates under the study's gammas."
        ),
    resources:
        mem_mb=4000,
        runtime=20,
    params:
        step(
            "pool_effects.py",
            "Pool the effects",
            settings=decomposition_settings("estimators", "regime", "sensitivity", random=False),
        ),
    shell:
        RUN
