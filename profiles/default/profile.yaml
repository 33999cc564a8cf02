# Snakemake loads this by itself, and only from beside the Snakefile. Cluster profiles are in workflow/profiles.

# A killed run needs no repair: its half-made files are redone, and the workflow holds a lock of its own.
rerun-incomplete: true
nolock: true
# A rule only waits for a worker process. Snakemake would otherwise start a copy of itself for each.
force-use-threads: true
# Jobs are few, and the exact scheduler would start a solver for each.
scheduler: greedy
# A remade file always counts as changed. Some jobs depend on labels only through folds, which may come out the same.
max-checksum-file-size: 0
