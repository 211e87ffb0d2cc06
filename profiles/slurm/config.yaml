# Each step becomes a Slurm job, with the memory and time that its rule declares. See docs/cluster.md.
executor: slurm
jobs: 100
scheduler: greedy
latency-wait: 60
# As in the default profile.
rerun-triggers: [mtime]
drop-metadata: true
ignore-incomplete: true
nolock: true
