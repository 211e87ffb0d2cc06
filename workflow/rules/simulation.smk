# True values, chunks of simulated samples, and how far the one is from the other.

TRIALS = study.simulation.chunks


rule simulation_truth:
    output:
        truth=artifact("simulation/truth/{design}.csv", "A design's true effects."),
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step(
            "simulation_truth.py",
            "Intervene on the generator",
            settings=lambda wildcards: {"design": wildcards.design},
        ),
    shell:
        RUN


rule simulate:
    output:
        estimates=artifact("simulation/estimates/{chunk}.csv", "Each sample's estimates."),
        regrets=artifact("simulation/regrets/{chunk}.csv", "The regret of each sample's rules."),
    resources:
        mem_mb=2000,
        runtime=240,
    params:
        step(
            "simulate.py",
            "Analyse a chunk of simulated samples",
            settings=lambda wildcards: TRIALS[wildcards.chunk] | {"seed": study.seed},
        ),
    shell:
        RUN


rule simulation_summary:
    input:
        truth=expand(
            rules.simulation_truth.output.truth, design=dict.fromkeys(study.simulation.designs)
        ),
        estimates=expand(rules.simulate.output.estimates, chunk=TRIALS),
        regrets=expand(rules.simulate.output.regrets, chunk=TRIALS),
    output:
        performance=artifact(
            "simulation/performance.csv", "Bias, RMSE and coverage of each estimator and rule."
        ),
        regret=artifact("simulation/regret.csv", "What each method's rules lose to the best ones."),
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step(
            "summarise_simulation.py",
            "Summarise the simulation",
            settings=only(study.simulation, "samples"),
        ),
    shell:
        RUN
