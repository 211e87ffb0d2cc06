# The last two steps. They describe all the others, so they rerun whenever any other has.

from importlib.metadata import version

from gapcast.pipeline.fingerprint import PACKAGE


rule audit:
    input:
        **results_so_far(person_level=True),
    output:
        page=artifact("audit.html", "How each file of the results was made."),
        study=artifact("study.yaml", "The study, with its defaults filled in."),
        lock=artifact("requirements.lock", "The versions of the Python libraries."),
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        step(
            "audit.py",
            "Write the audit page",
            settings={"study": study.resolved()},
            sources={
                "template": PACKAGE / "pipeline/audit.html",
                "lock": ROOT / "requirements.lock",
            },
            software={"gapcast": version("gapcast")},
            reads_records=True,
        ),
    shell:
        RUN


rule manifest:
    input:
        **results_so_far(person_level=True),
    output:
        manifest=artifact("manifest.json", "Every artifact, and the job that made it."),
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        step(
            "manifest.py",
            "Write the manifest, and delete what the study no longer asks for",
            settings={"study": study.resolved()},
            reads_records=True,
        ),
    shell:
        RUN
