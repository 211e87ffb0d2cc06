cores: all
scheduler: greedy
# Each job's record says whether it is current and whole (see workflow/rules/engine.smk), so
# Snakemake's own bookkeeping is not needed, and neither is its lock, which outlives a killed run.
rerun-triggers: [mtime]
drop-metadata: true
ignore-incomplete: true
nolock: true
