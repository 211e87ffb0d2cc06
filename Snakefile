# Builds the paper of one study: config/config.yaml, or the file given with --configfile.
# docs/contributing.md explains how a rule is written.


include: "workflow/rules/engine.smk"
include: "workflow/rules/common.smk"


for topic, wanted in {
    "data": study.needs_data,
    "decomposition": study.decomposition,
    "forecast": study.forecast,
    "simulation": study.simulation,
    "compare": study.compare_with,
    "report": True,
    "audit": True,
}.items():
    if wanted and (ROOT / f"workflow/rules/{topic}.smk").exists():

        include: f"workflow/rules/{topic}.smk"


# The rules that read the user's files go first, so that bad input stops a run before any fit.
for declared in workflow.rules:
    if not declared.input:
        declared.priority = 1


rule all:
    default_target: True
    input:
        results_so_far(person_level=True).values(),
